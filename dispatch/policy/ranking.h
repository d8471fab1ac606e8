/* Nodes in order of a score that may change: a binary heap that knows where each node is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

#define RANKING_NONE SIZE_MAX

struct ranked {
    double score, tie;
    size_t node;
};

/* Start it zeroed. */
struct ranking {
    ARRAY(struct ranked) heap; /* from index 1 */
    ARRAY(size_t) places;      /* by node; 0 for one that is not ranked */
    size_t count;
};

/* Makes room for the nodes below `nodes`, so that no other call can fail. */
int ranking_reserve(struct ranking *ranking, size_t nodes);
void ranking_release(struct ranking *ranking);

/* The highest score is best. `tie` decides between equal scores in the same way. */
void ranking_set(struct ranking *ranking, size_t node, double score, double tie);
void ranking_remove(struct ranking *ranking, size_t node);

/* The best node other than `except`, or RANKING_NONE. */
size_t ranking_best(const struct ranking *ranking, size_t except);

/* The best node that `accepts`, or RANKING_NONE. It asks about those that are better, and a few. */
size_t ranking_search(const struct ranking *ranking, bool (*accepts)(void *context, size_t node),
                      void *context);
