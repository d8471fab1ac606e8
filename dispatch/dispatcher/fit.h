/* Whether a job's tasks may run on a node, and how many. */
#pragma once

#include "dispatcher/job.h"

enum fit_horizon {
    FIT_NOW,
    FIT_ONCE_CLEAR, /* of our own tasks */
    FIT_EVER,       /* by what its worker declared */
};

/* How many more tasks fit. If none does, `why` (which may be NULL) gets a clause that says why. */
unsigned fit_count(const struct job *job, const struct node *node, enum fit_horizon horizon,
                   struct error *why);

/* The node as this job's policy should see it. */
struct policy_node fit_describe(const struct job *job, const struct node *node);

/* Makes the job's policy if it has none, and tells it of the nodes that have changed. */
int fit_update_policy(struct job *job);

/* Fails, saying why, if none of the nodes, or of the connected ones, could ever run a task of the
 * job. While the cluster has no slots at all, anything is possible. */
int fit_check_possible(const struct job *job, bool connected_only, struct error *error);
