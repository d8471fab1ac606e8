/* Calls on the dispatcher for requests. Each has a connection of its own and a deadline, so there
 * is nothing to mend when the dispatcher restarts. */
#pragma once

#include "control/message.h"
#include "http/request.h"

struct dispatcher;
struct event_base;

struct dispatcher *dispatcher_create(struct event_base *base, const char *socket);

/* Fails the requests of the calls that are under way. */
void dispatcher_destroy(struct dispatcher *dispatcher);

struct listener {
    /* Returns 1 once it has all that `renderer` needs, 0 for more frames, or -1. */
    int (*frame)(void *state, const Pb__Frame *frame, struct error *error);
    struct renderer renderer;
};

/* Returns the link on which to send the question. It takes over `state`, even when it fails.
 * `dispatcher` may be NULL, which fails with ENOENT. `patience` is in seconds, or 0 for the usual
 * few. */
struct link *dispatcher_call(struct dispatcher *dispatcher, struct request *request,
                             const struct listener *listener, void *state, double patience,
                             struct error *error);
