#include "control/message.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

void message_pack(struct pack *out, const void *message)
{
    uint8_t *bytes = pack_extend(out, protobuf_c_message_get_packed_size(message));

    if (bytes)
        protobuf_c_message_pack(message, bytes);
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *arena UNUSED, void *memory UNUSED)
{
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                     struct arena *arena)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};

    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

void message_enclose(void *envelope, const void *message)
{
    const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)envelope)->descriptor;
    const ProtobufCFieldDescriptor *field = type->fields;

    while (field->descriptor != ((const ProtobufCMessage *)message)->descriptor)
        if (++field == type->fields + type->n_fields)
            abort();
    memcpy((char *)envelope + field->quantifier_offset, &field->id, sizeof field->id);
    memcpy((char *)envelope + field->offset, &message, sizeof message);
}

void message_pack_frame(struct pack *out, const void *message)
{
    Pb__Frame frame = PB__FRAME__INIT;

    message_enclose(&frame, message);
    message_pack(out, &frame);
}

const Pb__Frame *message_unpack_frame(struct unpack *body, struct arena *arena)
{
    const Pb__Frame *frame = message_unpack(&pb__frame__descriptor, body->next, body->left, arena);

    body->failed |= !frame;
    return frame;
}

void message_send(struct link *link, const void *message)
{
    message_pack_frame(link_begin(link, FRAME_MESSAGE), message);
    link_end(link);
}

ProtobufCBinaryData message_bytes(const void *bytes, size_t size)
{
    return (ProtobufCBinaryData){size, (uint8_t *)bytes};
}

struct string_list message_strings(ProtobufCBinaryData field)
{
    bool whole = field.len > 0 && field.data[field.len - 1] == '\0';

    return whole ? (struct string_list){(const char *)field.data, field.len}
                 : (struct string_list){0};
}

ProtobufCBinaryData message_of_strings(struct string_list list)
{
    return message_bytes(list.bytes, list.size);
}
