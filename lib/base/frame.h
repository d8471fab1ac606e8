/* The one framing of our stream protocols: a 32-bit body size, a 16-bit type, then the body. */
#pragma once

#include "base/pack.h"

enum { FRAME_HEADER_SIZE = 6, FRAME_MAX_BODY = 16 << 20 };

/* Appends a header to `out` and returns its offset. Pack the body, then call frame_end. */
size_t frame_begin(struct pack *out, uint16_t type);

/* Fills in the size. A body over FRAME_MAX_BODY fails the pack. */
void frame_end(struct pack *out, size_t offset);

/* Returns -1 with errno EMSGSIZE for a body over FRAME_MAX_BODY. */
int frame_read_header(const uint8_t header[FRAME_HEADER_SIZE], uint16_t *type, size_t *body_size);
