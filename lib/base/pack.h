/* The encoding of our frames and journal records: big-endian numbers, and byte strings after a
 * 32-bit length. A string keeps its NUL, so that a reader can use it in place.
 *
 * Failure is sticky on both sides: write or read all the fields, then look at `failed` once.
 * Readers ignore trailing bytes, so a later version may add fields at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A growing buffer. Start it zeroed. */
struct pack {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed; /* out of memory */
};

/* Empties it and keeps the memory. */
void pack_reset(struct pack *pack);
void pack_release(struct pack *pack);

/* Adds `size` bytes for the caller to fill. Returns NULL once the pack has failed. */
uint8_t *pack_extend(struct pack *pack, size_t size);

void pack_raw(struct pack *pack, const void *bytes, size_t size); /* no length before them */
void pack_text(struct pack *pack, const char *text);              /* no length, and no NUL */
void pack_u8(struct pack *pack, uint8_t value);
void pack_u16(struct pack *pack, uint16_t value);
void pack_u32(struct pack *pack, uint32_t value);
void pack_u64(struct pack *pack, uint64_t value);
void pack_double(struct pack *pack, double value);
void pack_bytes(struct pack *pack, const void *bytes, size_t size);
void pack_string(struct pack *pack, const char *text); /* NULL is packed as "" */

/* Adds formatted text and its NUL, with no length before it: an item of a list of arguments. */
void pack_format(struct pack *pack, const char *format, ...) PRINTF_LIKE(2);

/* A cursor over borrowed bytes. After a failure numbers read as 0 and strings as "". */
struct unpack {
    const uint8_t *next;
    size_t left;
    bool failed; /* cut off or malformed */
};

struct unpack unpack_from(const void *bytes, size_t size);

const uint8_t *unpack_raw(struct unpack *unpack, size_t size); /* NULL if there are fewer */
uint8_t unpack_u8(struct unpack *unpack);
uint16_t unpack_u16(struct unpack *unpack);
uint32_t unpack_u32(struct unpack *unpack);
uint64_t unpack_u64(struct unpack *unpack);
double unpack_double(struct unpack *unpack);
const uint8_t *unpack_bytes(struct unpack *unpack, size_t *size);
const char *unpack_string(struct unpack *unpack);
