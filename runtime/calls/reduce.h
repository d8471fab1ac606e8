/* The collectives that compute. Each takes about log2(N) steps. */
#pragma once

#include "calls/collective.h"

/* `result` may be either operand. */
typedef void combiner(void *result, const void *left, const void *right, size_t count,
                      enum vagus_operation operation);

/* The caller fills in the first four fields, and ends the collective afterwards. */
struct reduction {
    struct collective collective;
    enum vagus_operation operation;
    combiner *combiner;
    size_t count; /* items of the collective's type */

    size_t size;
    void *incoming;
};

void reduce_to_root(struct reduction *reduction, const void *input, void *result, int root);
void reduce_to_all(struct reduction *reduction, const void *input, void *result);
