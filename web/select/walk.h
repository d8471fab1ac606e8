/* Visits the hosts that a request selects, without holding up the loop: all walks together get one
 * short slice of each turn, and datagrams are read between the slices. */
#pragma once

#include "select/lookup.h"

struct event_base;
struct walks;

/* What a walker's state grows with. */
enum walker_size { KEEPS_LITTLE, KEEPS_HOSTS, KEEPS_SERIES };

struct walker {
    /* Returning -1 fails the request. */
    int (*visit)(void *state, const struct host *host, double now, struct error *error);
    /* Ends the request, and takes over the state. */
    void (*finish)(void *state, struct request *request);
    /* Called in place of `finish` after a failure. */
    void (*release)(void *state);
    enum walker_size size;
};

struct walks *walks_create(struct event_base *base, const struct view *view);

/* Fails the requests of the walks that are under way. */
void walks_destroy(struct walks *walks);

/* Hosts come by cluster, then by name. It takes over `state`, even when it fails. */
int walk_start(struct walks *walks, struct request *request, const struct place_parameters *place,
               const struct walker *walker, void *state, struct error *error);
