/* Reads a fuzzer's input as frames, each a u16 type, a u16 size and a body. */
#pragma once

#include "base/pack.h"

static inline bool next_frame(struct unpack *input, uint16_t *type, struct unpack *body)
{
    *type = unpack_u16(input);

    size_t size = unpack_u16(input);
    size = size < input->left ? size : input->left;
    *body = unpack_from(unpack_raw(input, size), size);
    return !input->failed;
}
