/* Version 1's frames and records. The high byte of a frame's type says whose it is. Whatever the
 * translation accepts must be a message that can be packed and read back. */
#include <stdlib.h>

#include "control/job/spec.h"
#include "dispatcher/v1/v1.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

enum source { CLIENT, WORKER, JOURNAL };

static void check(const ProtobufCMessage *message)
{
    void *clone = message_clone(message);

    if (!clone || !protobuf_c_message_check(message) ||
        protobuf_c_message_get_packed_size(clone) != protobuf_c_message_get_packed_size(message))
        abort();
    message_free(clone);
}

static int check_event(void *context UNUSED, const Pb__Event *event)
{
    check(&event->base);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unpack input = unpack_from(data, size), body;
    struct arena arena = {0};

    for (uint16_t tagged; next_frame(&input, &tagged, &body); arena_release(&arena)) {
        const Pb__Frame *frame = NULL;
        uint16_t type = tagged & 0xff;

        if (tagged >> 8 == CLIENT)
            frame = v1_read_client_frame(type, &body, &arena);
        else if (tagged >> 8 == WORKER)
            frame = v1_read_worker_frame(type, &body, &arena);
        else if (tagged >> 8 == JOURNAL)
            v1_read_event(type, &body, &arena, check_event, NULL);
        if (frame)
            check(&frame->base);
        if (frame && frame->kind_case == PB__FRAME__KIND_SUBMIT)
            job_spec_check(frame->submit->spec, NULL);
    }
    return 0;
}
