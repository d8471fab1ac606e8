/* Keeps each node pool at the size that the waiting work asks for: asks Slurm for allocations,
 * follows them, and gives back those that stand idle. */
#pragma once

#include "dispatcher/plan/plan.h"

struct event_base;

struct pools_settings {
    const struct key *key; /* the cluster's */

    /* Adds where nodes reach the heads, as one text. */
    void (*list_heads)(void *context, struct pack *text);
    void *context;
};

struct pools *pools_create(struct event_base *base, struct state *state, const struct plan *plan,
                           const struct pools_settings *settings);

/* Allocations go on. Their nodes leave by themselves if no head comes back. */
void pools_destroy(struct pools *pools);

/* A few times a second. */
void pools_tick(struct pools *pools);
