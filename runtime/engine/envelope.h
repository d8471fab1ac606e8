/* What goes between two ranks: a header of 16 bytes, then the items, all little-endian.
 *
 *     u32 context | i32 tag | u64: the body's size in the low 56 bits, vagus_type in the top 8 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "vagus/runtime.h"

enum { HEADER_SIZE = 16 };

#define MOST_MESSAGE_SIZE (SIZE_MAX / 2 < 1ULL << 40 ? SIZE_MAX / 2 : 1ULL << 40)

/* The library's own tags, which VAGUS_ANY_TAG does not match. */
enum { TAG_COLLECTIVE = -2, TAG_FARM = -3, TAG_CAN_HALVE = -4 };

/* Describes a message, or what a receive asks for. */
struct envelope {
    uint32_t member; /* the other end; in a receive NO_MEMBER is any */
    uint32_t context;
    int32_t tag;
    enum vagus_type type;
    size_t size; /* in bytes */
};

void envelope_write(const struct envelope *envelope, uint8_t header[HEADER_SIZE]);

/* Leaves `member` alone. False for a header that no rank would write. */
bool envelope_read(const uint8_t header[HEADER_SIZE], struct envelope *envelope);

bool envelope_matches(const struct envelope *wanted, const struct envelope *message);

/* 0 for what is not a type. */
size_t type_width(enum vagus_type type);
const char *type_name(enum vagus_type type);

/* Reverses the bytes of each item: between the wire's order and a big-endian machine's. */
enum { MACHINE_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };
void type_swap(void *items, size_t size, enum vagus_type type);
