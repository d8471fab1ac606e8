#include "control/v1/refusal.h"

static const Pb__Frame *read_refusal(struct unpack *body, struct arena *arena)
{
    Pb__Frame *frame = arena_alloc(arena, sizeof *frame);
    Pb__Refused *refused = arena_alloc(arena, sizeof *refused);

    if (!frame || !refused) {
        body->failed = true;
        return NULL;
    }
    pb__frame__init(frame);
    pb__refused__init(refused);
    refused->error = (int32_t)unpack_u32(body);
    refused->text = unpack_string(body);
    message_enclose(frame, refused);
    return body->failed ? NULL : frame;
}

const Pb__Frame *message_read_reply(uint16_t type, struct unpack *body, struct arena *arena)
{
    if (type == V1_CLIENT_REFUSED)
        return read_refusal(body, arena);
    return type == FRAME_MESSAGE ? message_unpack_frame(body, arena) : NULL;
}
