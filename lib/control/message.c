#include "control/message.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/frame.h"

/* Protobuf merges a field each time that it repeats, so a small frame could otherwise take any
 * amount of memory. */
static const size_t MOST_MEMORY_FOR_A_FRAME = 8 * (size_t)FRAME_MAX_BODY;

struct budget {
    struct arena *arena;
    size_t left;
};

void message_pack(struct pack *out, const void *message)
{
    uint8_t *bytes = pack_extend(out, protobuf_c_message_get_packed_size(message));

    if (bytes)
        protobuf_c_message_pack(message, bytes);
}

static void *allocate(void *context, size_t size)
{
    struct budget *budget = context;

    if (size > budget->left)
        return NULL;
    budget->left -= size;
    return arena_alloc(budget->arena, size);
}

static void leave_to_arena(void *context UNUSED, void *memory UNUSED)
{
}

static void *unpack_within(struct budget budget, const ProtobufCMessageDescriptor *type,
                           const void *bytes, size_t size)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &budget};

    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                     struct arena *arena)
{
    return unpack_within((struct budget){arena, SIZE_MAX}, type, bytes, size);
}

void *message_clone(const void *message)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    struct pack packed = {0};

    message_pack(&packed, message);

    void *clone =
        packed.failed ? NULL : protobuf_c_message_unpack(type, NULL, packed.size, packed.data);
    pack_release(&packed);
    return clone;
}

void message_free(void *clone)
{
    protobuf_c_message_free_unpacked(clone, NULL);
}

void message_enclose(void *envelope, const void *message)
{
    const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)envelope)->descriptor;
    const ProtobufCFieldDescriptor *field = type->fields;

    while (field->descriptor != ((const ProtobufCMessage *)message)->descriptor)
        if (++field == type->fields + type->n_fields)
            return;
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
    const Pb__Frame *frame = unpack_within((struct budget){arena, MOST_MEMORY_FOR_A_FRAME},
                                           &pb__frame__descriptor, body->next, body->left);

    body->failed |= !frame;
    return frame;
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

const char **message_split_strings(struct string_list list, size_t *count, struct arena *arena)
{
    const char **items = arena_alloc(arena, string_list_count(list) * sizeof *items);

    *count = 0;
    if (items)
        STRING_LIST_EACH (item, list)
            items[(*count)++] = item;
    return items;
}
