/* Jobs whose tasks all start at once: gangs, and commands for every node. */
#pragma once

#include "dispatcher/plan/fit.h"

/* Starts the whole gang if there is room, with indices in a row on each node and the best node
 * first. */
bool gang_start(struct plan *plan, struct job *job, struct policy_reason *refusal);

/* The pace of its slowest rank, if a running gang started again without the nodes that starve it.
 * Negative if there would be no room. */
double gang_pace_elsewhere(const struct job *job);

/* Makes and starts the tasks of a JOB_EVERYWHERE. */
void gang_start_everywhere(struct job *job);

struct gang_room {
    uint64_t in_all, together;  /* tasks; the second on nodes that it may use at once */
    const struct node *network; /* one of those nodes; NULL for a job that may span networks */
};

struct gang_room gang_room(const struct job *job, enum fit_horizon horizon);

/* Whether they can be taken to reach each other directly. */
bool gang_same_network(const struct node *a, const struct node *b);
