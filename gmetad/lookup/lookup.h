/* Looks a host's name up off the loop. A numeric address waits for no resolver. */
#pragma once

#include "base/net/address.h"

enum { LOOKUP_MOST_ADDRESSES = 8 };

struct event_base;
struct lookup;
struct resolver;

struct lookup_answer {
    struct address addresses[LOOKUP_MOST_ADDRESSES]; /* best first */
    size_t count;
    struct error error; /* if there is none */
};

typedef void lookup_done(void *context, const struct lookup_answer *answer);

struct resolver *resolver_create(struct event_base *base);

/* Cancel all look-ups first. It does not wait for those that the system is working on. */
void resolver_destroy(struct resolver *resolver);

/* Calls `done` once, later, unless it is cancelled. The look-up is gone with that call. */
struct lookup *lookup_start(struct resolver *resolver, const struct endpoint *endpoint,
                            lookup_done *done, void *context);
void lookup_cancel(struct lookup *lookup);
