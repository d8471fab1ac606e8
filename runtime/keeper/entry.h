/* How a process finds its coordinator: through its worker, through a socket from `vagus launch`,
 * or by starting a job itself. */
#pragma once

#include "base/net/address.h"
#include "base/pack.h"
#include "control/ranks/local.h"

/* Start it zeroed. */
struct entry {
    const char *address; /* on which to listen for other ranks */

    /* On a cluster. */
    const char *ticket;
    const char *worker;  /* its socket */
    struct address head; /* AF_UNSPEC if the worker is too old to say */
    uint64_t job;

    /* For a job of its own. */
    struct local_job *hosted;
    struct pack program, command_line;
    char **argv;
};

/* Returns the session's socket. `hosting` gives the handler for a job of its own. */
int entry_open(struct entry *entry, struct event_base *base, struct local_settings hosting,
               struct error *error);
void entry_release(struct entry *entry);
