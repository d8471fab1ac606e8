#include "dispatch/notation.h"

#include "unit.h"

#include <inttypes.h>
#include <stdlib.h>

static void pack_word(struct pack *out, char kind, char *value)
{
    size_t size = strlen(value);

    for (size_t i = 0; i < size; i++)
        if (value[i] == '|' || value[i] == '_')
            value[i] = value[i] == '|' ? '\0' : ' ';
    if (kind == '1')
        pack_u8(out, (uint8_t)strtoll(value, NULL, 10));
    else if (kind == '4')
        pack_u32(out, (uint32_t)strtoll(value, NULL, 10));
    else if (kind == '8')
        pack_u64(out, (uint64_t)strtoll(value, NULL, 10));
    else if (kind == 'd')
        pack_double(out, strtod(value, NULL));
    else if (kind == 'r')
        pack_raw(out, value, size);
    else
        pack_bytes(out, value, size + (kind == 's'));
}

void notation_pack(struct pack *out, const char *words)
{
    char *copy = strdup(words), *rest;
    struct pack inner = {0}, *target = out;

    require(copy);
    pack_extend(out, 0);
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (word[0] == '[') {
            target = &inner;
        } else if (word[0] == ']') {
            pack_bytes(out, inner.data, inner.size);
            pack_release(&inner);
            target = out;
        } else {
            pack_word(target, word[0], word + 2);
        }
    }
    free(copy);
}

#define APPEND(out, ...) (pack_format(out, __VA_ARGS__), (out)->size--)

static void describe_bytes(struct pack *out, const void *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; size > 0; byte++, size--)
        pack_u8(out, *byte ? *byte : '|');
}

/* NOLINTBEGIN(misc-no-recursion): no message of the schema holds itself */

/* Returns the size of the value in memory. */
static size_t describe_value(struct pack *out, ProtobufCType type, const void *value)
{
    const ProtobufCBinaryData *bytes = value;
    const void *const *pointer = value;

    switch (type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        if (*pointer) {
            pack_u8(out, '{');
            notation_describe(out, *pointer);
            pack_u8(out, '}');
        }
        return sizeof *pointer;
    case PROTOBUF_C_TYPE_STRING:
        require(*pointer);
        describe_bytes(out, *pointer, strlen(*pointer));
        return sizeof *pointer;
    case PROTOBUF_C_TYPE_BYTES:
        describe_bytes(out, bytes->data, bytes->len);
        return sizeof *bytes;
    case PROTOBUF_C_TYPE_DOUBLE:
        APPEND(out, "%.15g", *(const double *)value);
        return sizeof(double);
    case PROTOBUF_C_TYPE_FLOAT:
        APPEND(out, "%g", *(const float *)value);
        return sizeof(float);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        APPEND(out, "%" PRIu64, *(const uint64_t *)value);
        return sizeof(uint64_t);
    default:
        APPEND(out, "%" PRId32, *(const int32_t *)value);
        return sizeof(int32_t);
    }
}

static size_t describe_item(struct pack *out, const ProtobufCFieldDescriptor *field,
                            const void *value)
{
    size_t start = out->size;
    bool first = start == 0 || strchr("{\n", out->data[start - 1]);

    APPEND(out, "%s%s%s", first ? "" : " ", field->name,
           field->type == PROTOBUF_C_TYPE_MESSAGE ? "" : "=");

    size_t name_end = out->size;
    size_t size = describe_value(out, field->type, value);
    bool is_zero = out->size == name_end + 1 && out->data[name_end] == '0';
    if (field->label != PROTOBUF_C_LABEL_REPEATED && (out->size == name_end || is_zero))
        out->size = start;
    return size;
}

void notation_describe(struct pack *out, const void *message)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;

    for (size_t i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        const void *value = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;

        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            const char *item = *(const char *const *)value;

            for (size_t left = *(const size_t *)quantifier; left > 0; left--)
                item += describe_item(out, field, item);
        } else if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) ||
                   *(const uint32_t *)quantifier == field->id) {
            describe_item(out, field, value);
        }
    }
}

/* NOLINTEND(misc-no-recursion) */

const char *notation_text(struct pack *text)
{
    pack_u8(text, '\0');
    return (const char *)text->data;
}
