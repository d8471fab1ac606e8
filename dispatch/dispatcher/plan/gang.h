/* Jobs whose tasks all start at once: gangs, and commands for every node. */
#pragma once

#include "dispatcher/plan/fit.h"

/* Starts the whole gang if there is room. Each node gets consecutive ranks, the best node first. */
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

/* Whether the nodes can be assumed to reach each other directly. */
bool gang_same_network(const struct node *a, const struct node *b);

/* A job that may span networks does so only where no one network could hold it. */
bool gang_keeps_to_one_network(const struct job *job, enum fit_horizon horizon);

/* Whether the gang asked for as many ranks as fit, and has not been given a number yet. */
bool gang_is_unsized(const struct job *job);

/* Briefs the nodes on the job if need be, and returns whether all have confirmed that they can run
 * it. */
bool gang_nodes_are_ready(struct job *job, const gang_shares *shares);

/* If `parent` is given, the ranks run in its slots. */
void gang_start_shares(struct job *job, const gang_shares *shares, const struct attempt *parent);
