/* One counted copy of each distinct metadata. Ten thousand hosts describe load_one alike. */
#pragma once

#include <stdbool.h>

#include "base/pack.h"
#include "ganglia/datagram/metadata.h"

/* Start it zeroed. */
struct descriptions {
    struct description *table;
    struct pack key;
};

const struct metadata *descriptions_acquire(struct descriptions *descriptions,
                                            const struct metadata *metadata);
void descriptions_release(struct descriptions *descriptions, const struct metadata *shared);
size_t descriptions_count(const struct descriptions *descriptions);

/* Room for what the model's owner has worked out from a shared description. It starts zeroed. */
struct memo {
    const void *value;
    uint64_t generation;
};

struct memo *descriptions_memo(const struct metadata *shared);

bool metadata_equal(const struct metadata *left, const struct metadata *right);
