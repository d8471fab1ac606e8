/* What workers and clients read of a job: its description, its command, and its results. */
#include "control/client/results.h"
#include "control/control.h"
#include "control/template/template.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

static void read_job(struct unpack *body)
{
    static struct job_spec spec;
    struct pack code = {0}, words = {0};
    size_t size;
    const uint8_t *packed = unpack_bytes(body, &size);
    struct string_list arguments = string_list_unpack(body);

    if (job_spec_unpack(packed, size, &spec, NULL) == 0 &&
        template_expand(&spec, arguments, 1, &code, NULL) == 0)
        template_split((const char *)code.data, spec.environment, &words);
    pack_release(&code);
    pack_release(&words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unpack input = unpack_from(data, size), body;
    struct results results = {0};
    struct pack watch = {0};
    struct client_event event;
    int status = 0;

    for (uint16_t type; status >= 0 && next_frame(&input, &type, &body);) {
        if (type == CONTROL_SUBMIT)
            read_job(&body);
        else if (type == CONTROL_RESULT)
            status = results_take_result(&results, &body);
        else if (type == CONTROL_OUTPUT)
            status = results_take_output(&results, &body, &event);
        else
            results_resume(&results, &watch);
        results_next(&results, &event);
    }
    results_release(&results);
    pack_release(&watch);
    return 0;
}
