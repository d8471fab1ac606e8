/* A `data_source` line: XML, polled once a step from the first of its hosts that delivers. */
#pragma once

#include "grid/grid.h"
#include "lookup/lookup.h"

struct source;

struct source_counts {
    uint64_t polls;
    uint64_t failures; /* polls in which no host delivered */
    uint64_t values;
};

/* All that it is given must outlive it. */
struct source *source_create(struct grid *grid, const struct source_config *config,
                             struct resolver *resolver, struct problems *problems);
void source_destroy(struct source *source);

struct source_counts source_counts(const struct source *source);
