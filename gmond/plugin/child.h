/* The process of a plugin or module, asked for one round of output at a time. A round that fails
 * ends the process and all that it has started. None of this waits for it, except child_destroy. */
#pragma once

#include "plugin/launch.h"

struct child;
struct event_base;

struct round {
    enum { ROUND_DONE, ROUND_NOTHING, ROUND_FAILED } outcome;
    char *output;      /* of a round that is done; the callee may cut it up */
    const char *cause; /* of one that has failed */
};

/* Called from the loop, once for each child_ask, and when a host ends between rounds. It may ask
 * again, but not destroy the child. */
typedef void child_callback(void *context, const struct round *round);

/* Takes over `launch`, even when it fails. */
struct child *child_create(struct event_base *base, struct launch *launch, child_callback *ended,
                           void *context);

/* Gives a host a moment to finish its round and clean up. */
void child_destroy(struct child *child);

/* Starts the process if need be. `request` is a line of protocol.h, for a host. One at a time. */
void child_ask(struct child *child, const char *request);
