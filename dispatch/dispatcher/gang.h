/* Jobs whose tasks all start at once: gangs, and commands for every node. */
#pragma once

#include <jansson.h>

#include "dispatcher/job.h"

/* Starts the whole gang if there is room, with indices in a row on each node and the best node
 * first. Otherwise, if `may_claim`, it claims the room. */
bool gang_start(struct job *job, bool may_claim);

/* Fails, saying why, if the nodes that the head knows could never hold all its tasks. */
int gang_check_possible(const struct job *job, struct error *error);

/* The answer to `place`: where that user's gang of MPI ranks would go now. 0 ranks are all that
 * fit. */
json_t *gang_advise(struct dispatcher *dispatcher, const char *user, uint32_t ranks,
                    struct error *error);

/* Makes and starts the tasks of a JOB_EVERYWHERE. */
void gang_start_everywhere(struct job *job);

/* Whether they can be taken to reach each other directly. */
bool gang_same_network(const struct node *a, const struct node *b);
