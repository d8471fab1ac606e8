/* Passes a query (docs/protocols.md) to the dispatcher or to gmetad's record of Slurm, and answers
 * the request with what comes back. */
#pragma once

#include "api/routes.h"

enum source { SOURCE_VAGUS, SOURCE_SLURM };

/* By the parameter `source`. Without it, the dispatcher, unless there is only Slurm. Or -1. */
int source_of(const struct api *api, const struct request *request, struct error *error);

/* How an answer is made. Zeroed, it is passed on as JSON. */
struct handling {
    /* Takes over the answer, off the loop. */
    int (*render)(json_t *answer, struct reply *reply, struct error *error);
    double patience; /* seconds that the dispatcher has; 0 for the usual few */
};

/* Takes over `question`. It fails at once for a `source` of -1. `handling` may be NULL. */
int ask(const struct api *api, struct request *request, int source, json_t *question,
        const struct handling *handling, struct error *error);
