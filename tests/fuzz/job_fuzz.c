/* What workers and clients read of a job: its description, its command, and its results. A frame of
 * the type FRAME_MESSAGE is a message, and any other stands for a new connection. */
#include "control/client/results.h"
#include "control/template/template.h"
#include "control/v1/refusal.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

struct reader {
    Pb__JobSpec *spec; /* of the latest Brief */
    struct results results;
};

static void take_brief(struct reader *reader, const Pb__Brief *brief)
{
    message_free(reader->spec);
    reader->spec = job_spec_check(brief->spec, NULL) == 0 ? message_clone(brief->spec) : NULL;
}

static void take_start(const Pb__JobSpec *spec, const Pb__Start *start)
{
    struct pack code = {0}, words = {0};

    if (template_expand(spec, message_strings(start->arguments), start->number, &code, NULL) == 0)
        template_split((const char *)code.data, message_strings(spec->environment), &words);
    pack_release(&code);
    pack_release(&words);
}

static int take_frame(struct reader *reader, const Pb__Frame *frame)
{
    struct client_event event;

    if (!frame)
        results_resume(&reader->results, &(Pb__Watch){MESSAGE(watch)});
    else if (frame->kind_case == PB__FRAME__KIND_BRIEF)
        take_brief(reader, frame->brief);
    else if (frame->kind_case == PB__FRAME__KIND_START && reader->spec)
        take_start(reader->spec, frame->start);
    else if (frame->kind_case == PB__FRAME__KIND_RESULT)
        return results_take_result(&reader->results, frame->result);
    else if (frame->kind_case == PB__FRAME__KIND_OUTPUT)
        return results_take_output(&reader->results, frame->output, &event);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unpack input = unpack_from(data, size), body;
    struct reader reader = {0};
    struct arena arena = {0};
    struct client_event event;
    int status = 0;

    for (uint16_t type; status >= 0 && next_frame(&input, &type, &body);) {
        status = take_frame(&reader, message_read_reply(type, &body, &arena));
        arena_release(&arena);
        results_next(&reader.results, &event);
    }
    message_free(reader.spec);
    results_release(&reader.results);
    return 0;
}
