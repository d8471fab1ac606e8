#include "engine/envelope.h"

#include <endian.h>
#include <string.h>

#include "control/ranks/protocol.h"

enum { TYPE_SHIFT = 56 };

struct header {
    uint32_t context;
    uint32_t tag;
    uint64_t size_and_type;
};

static const struct {
    const char *name;
    size_t width;
} types[] = {
    [VAGUS_BYTE] = {"VAGUS_BYTE", 1},     [VAGUS_INT8] = {"VAGUS_INT8", 1},
    [VAGUS_UINT8] = {"VAGUS_UINT8", 1},   [VAGUS_INT16] = {"VAGUS_INT16", 2},
    [VAGUS_UINT16] = {"VAGUS_UINT16", 2}, [VAGUS_INT32] = {"VAGUS_INT32", 4},
    [VAGUS_UINT32] = {"VAGUS_UINT32", 4}, [VAGUS_INT64] = {"VAGUS_INT64", 8},
    [VAGUS_UINT64] = {"VAGUS_UINT64", 8}, [VAGUS_FLOAT] = {"VAGUS_FLOAT", 4},
    [VAGUS_DOUBLE] = {"VAGUS_DOUBLE", 8},
};

void envelope_write(const struct envelope *envelope, uint8_t header[HEADER_SIZE])
{
    struct header wire = {
        .context = htole32(envelope->context),
        .tag = htole32((uint32_t)envelope->tag),
        .size_and_type = htole64(envelope->size | (uint64_t)envelope->type << TYPE_SHIFT),
    };

    memcpy(header, &wire, HEADER_SIZE);
}

bool envelope_read(const uint8_t header[HEADER_SIZE], struct envelope *envelope)
{
    struct header wire;

    memcpy(&wire, header, HEADER_SIZE);

    uint64_t size = le64toh(wire.size_and_type) & ((1ULL << TYPE_SHIFT) - 1);
    envelope->context = le32toh(wire.context);
    envelope->tag = (int32_t)le32toh(wire.tag);
    envelope->type = le64toh(wire.size_and_type) >> TYPE_SHIFT;
    envelope->size = size;

    size_t width = type_width(envelope->type);
    return width > 0 && size <= MOST_MESSAGE_SIZE && (size & (width - 1)) == 0;
}

bool envelope_matches(const struct envelope *wanted, const struct envelope *message)
{
    return wanted->context == message->context &&
           (wanted->member == message->member || wanted->member == NO_MEMBER) &&
           (wanted->tag == message->tag || (wanted->tag == VAGUS_ANY_TAG && message->tag >= 0));
}

size_t type_width(enum vagus_type type)
{
    return (size_t)type < sizeof types / sizeof *types ? types[type].width : 0;
}

const char *type_name(enum vagus_type type)
{
    return types[type].name;
}

void type_swap(void *items, size_t size, enum vagus_type type)
{
    size_t width = type_width(type);
    uint8_t *bytes = items;

    for (size_t start = 0; start < size; start += width)
        for (size_t low = start, high = start + width - 1; low < high; low++, high--) {
            uint8_t byte = bytes[low];

            bytes[low] = bytes[high];
            bytes[high] = byte;
        }
}
