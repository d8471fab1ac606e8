/* Drains the nodes for which gmetad's alerts ask it, and resumes them afterwards. The reason marks
 * a drain as an alert's, so one by an administrator is never undone. */
#pragma once

#include "base/array.h"
#include "base/log.h"
#include "base/pack.h"

struct state;

struct drain_wish {
    const char *host, *alert;
    bool is_granted; /* once: an administrator may then resume the node */
};

/* Start it zeroed. */
struct drains {
    struct pack request; /* holds the texts; empty until gmetad has spoken */
    ARRAY(struct drain_wish) wishes;
    uint32_t most;
    double share;
    struct complaint capped;
};

/* Takes the body of a STREAM_DRAIN. */
void drains_take(struct drains *drains, struct unpack *body);
void drains_apply(struct drains *drains, struct state *state);
void drains_release(struct drains *drains);

/* Adds the name and the reason of each node that is drained to a string list. */
void drains_list(const struct state *state, struct pack *list);
