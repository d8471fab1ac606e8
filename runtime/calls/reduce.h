/* The collectives that compute. Each takes about log2(N) steps. */
#pragma once

#include "calls/collective.h"

/* `result` may be either operand. */
typedef void combiner(void *result, const void *left, const void *right, size_t count,
                      enum vagus_operation operation);

/* The caller fills it in, and ends the collective afterwards. */
struct reduction {
    struct collective collective;
    enum vagus_operation operation;
    combiner *combiner;
    size_t count; /* items of the collective's type */
};

/* Combines `size` bytes of items, unless the collective has failed. */
void reduction_combine(const struct reduction *reduction, void *result, const void *left,
                       const void *right, size_t size);

void reduce_to_root(struct reduction *reduction, const void *input, void *result, int root);
void reduce_to_all(struct reduction *reduction, const void *input, void *result);
