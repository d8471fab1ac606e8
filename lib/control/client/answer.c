#include "control/client/answer.h"

#include <errno.h>

int answer_gather(struct pack *text, const Pb__Frame *frame, struct error *error)
{
    if (frame->kind_case == PB__FRAME__KIND_REFUSED)
        return error_set(error, frame->refused->error, "%s", frame->refused->text);
    if (frame->kind_case != PB__FRAME__KIND_ANSWER)
        return 0;

    const Pb__Answer *answer = frame->answer;
    if (answer->error != 0)
        return error_set(error, answer->error, "%s", answer->text);
    pack_raw(text, answer->json.data, answer->json.len);
    return text->failed ? error_no_memory(error) : !answer->more;
}

json_t *answer_parse(const struct pack *text, struct error *error)
{
    json_t *answer = json_loadb((const char *)text->data, text->size, JSON_ALLOW_NUL, NULL);

    if (!answer)
        error_set(error, EPROTO, "the dispatcher's answer is malformed");
    return answer;
}
