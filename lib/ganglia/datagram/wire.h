/* The message numbers that are not a value_kind. */
#pragma once

enum { WIRE_METADATA = 128, WIRE_REQUEST = 136 };

/* XDR pads strings to a multiple of four bytes. */
#define WIRE_PADDED(length) (((size_t)(length) + 3) & ~(size_t)3)
