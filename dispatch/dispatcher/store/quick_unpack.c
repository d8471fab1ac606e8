#include "dispatcher/store/quick_unpack.h"

#include <endian.h>
#include <string.h>

/* The most bytes of a varint that are taken here. */
enum { TAG_BYTES = 2, LENGTH_BYTES = 4, NUMBER_BYTES = 9 };

struct cursor {
    const uint8_t *next, *end;
};

/* The value of one field: a number, or else that many bytes. */
struct value {
    uint64_t number;
    const uint8_t *bytes;
};

static inline bool read_varint(struct cursor *in, int most_bytes, uint64_t *number)
{
    *number = 0;
    for (int count = 0; count < most_bytes && in->next < in->end; count++) {
        uint8_t byte = *in->next++;

        *number |= (uint64_t)(byte & 0x7f) << 7 * count;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool read_bytes(struct cursor *in, uint64_t size, struct value *value)
{
    if (size > (size_t)(in->end - in->next))
        return false;
    *value = (struct value){size, in->next};
    in->next += size;
    return true;
}

static bool read_value(struct cursor *in, ProtobufCType type, unsigned wire_type,
                       struct value *value)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BOOL:
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_UINT64:
        return wire_type == PROTOBUF_C_WIRE_TYPE_VARINT &&
               read_varint(in, NUMBER_BYTES, &value->number);
    case PROTOBUF_C_TYPE_FLOAT:
        return wire_type == PROTOBUF_C_WIRE_TYPE_32BIT && read_bytes(in, sizeof(float), value);
    case PROTOBUF_C_TYPE_DOUBLE:
        return wire_type == PROTOBUF_C_WIRE_TYPE_64BIT && read_bytes(in, sizeof(double), value);
    default:
        return wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
               read_varint(in, LENGTH_BYTES, &value->number) &&
               read_bytes(in, value->number, value);
    }
}

// NOLINTBEGIN(misc-no-recursion): no message of vagus.proto holds one of its own type
static bool set_member(void *member, const ProtobufCFieldDescriptor *field, struct value value,
                       struct arena *arena)
{
    uint32_t narrow;
    uint64_t wide;
    char *text;

    switch (field->type) {
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)member = value.number != 0;
        return true;
    case PROTOBUF_C_TYPE_UINT32:
        *(uint32_t *)member = (uint32_t)value.number;
        return true;
    case PROTOBUF_C_TYPE_UINT64:
        *(uint64_t *)member = value.number;
        return true;
    case PROTOBUF_C_TYPE_FLOAT:
        memcpy(&narrow, value.bytes, sizeof narrow);
        return memcpy(member, &(uint32_t){le32toh(narrow)}, sizeof narrow);
    case PROTOBUF_C_TYPE_DOUBLE:
        memcpy(&wide, value.bytes, sizeof wide);
        return memcpy(member, &(uint64_t){le64toh(wide)}, sizeof wide);
    case PROTOBUF_C_TYPE_BYTES:
        *(ProtobufCBinaryData *)member = message_bytes(value.bytes, value.number);
        return true;
    case PROTOBUF_C_TYPE_STRING:
        if ((text = *(char **)member = arena_alloc(arena, value.number + 1)))
            *(char *)mempcpy(text, value.bytes, value.number) = '\0';
        return text;
    case PROTOBUF_C_TYPE_MESSAGE:
        /* One that comes twice has to be merged. */
        return !*(void **)member && (*(void **)member = quick_unpack(field->descriptor, value.bytes,
                                                                     value.number, arena));
    default:
        return false;
    }
}

/* Where the field's next value goes; or NULL. `left` is the bytes of the message after that. */
static void *find_member(char *message, const ProtobufCFieldDescriptor *field, size_t left,
                         struct arena *arena)
{
    void *member = message + field->offset, *quantifier = message + field->quantifier_offset;

    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        if (*(uint32_t *)quantifier != 0)
            return NULL;
        *(uint32_t *)quantifier = field->id;
    }
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return member;

    /* Each further item takes at least two bytes. */
    void ***items = member;
    if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
        (!*items && !(*items = arena_alloc(arena, (1 + left / 2) * sizeof **items))))
        return NULL;

    void **item = &(*items)[(*(size_t *)quantifier)++];
    *item = NULL;
    return item;
}

static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type,
                                                  unsigned id)
{
    return id - 1 < type->n_fields && type->fields[id - 1].id == id
               ? &type->fields[id - 1]
               : protobuf_c_message_descriptor_get_field(type, id);
}

static bool take_field(void *message, const ProtobufCMessageDescriptor *type, struct cursor *in,
                       struct arena *arena)
{
    const ProtobufCFieldDescriptor *field;
    struct value value = {0};
    uint64_t tag;

    if (!read_varint(in, TAG_BYTES, &tag) || !(field = find_field(type, (unsigned)tag >> 3)) ||
        !read_value(in, field->type, tag & 7, &value))
        return false;

    void *member = find_member(message, field, (size_t)(in->end - in->next), arena);
    return member && set_member(member, field, value, arena);
}

void *quick_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                   struct arena *arena)
{
    ProtobufCMessage *message = arena_alloc(arena, type->sizeof_message);

    if (!message)
        return NULL;
    type->message_init(message);
    for (struct cursor in = {bytes, size > 0 ? (const uint8_t *)bytes + size : bytes};
         in.next < in.end;)
        if (!take_field(message, type, &in, arena))
            return message_unpack(type, bytes, size, arena);
    return message;
}
// NOLINTEND(misc-no-recursion)
