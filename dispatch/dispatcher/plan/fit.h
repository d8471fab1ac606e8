/* Whether a job's tasks may run on a node, and how many. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Estimates are no more exact than this, so a node that has this fraction of one is good enough. */
#define NEARLY_ALL 0.9

enum fit_horizon {
    FIT_NOW,
    FIT_ONCE_CLEAR, /* of our own tasks, and of claims */
    FIT_EVER,       /* by what its worker declared */
};

/* How many more tasks fit. If none does, `why` (which may be NULL) gets a clause that says why. */
unsigned fit_count(const struct job *job, const struct node *node, enum fit_horizon horizon,
                   struct error *why);

/* Whether the job may run there in borrowed slots. That is allowed even on a drained node. */
bool fit_admits_borrower(const struct job *job, const struct node *node, enum fit_horizon horizon);

/* Whether one fits on some node other than `except`, which may be NULL. */
bool fit_any_node(const struct job *job, enum fit_horizon horizon, const struct node *except);

/* Like fit_count, but for any job with these needs: it ignores claims and the job's own history on
 * the node. `ahead` is how many tasks may wait on the node for each slot. */
unsigned fit_count_needs(const struct needs *needs, const struct node *node,
                         enum fit_horizon horizon, unsigned ahead);

/* The slots that it must get at once to start anything. */
uint64_t fit_slots_at_once(const struct job *job);

/* What one task takes of a node. */
struct amount {
    double slots;
    double slack; /* by which the free slots may fall short */
    uint64_t memory;
    double whole; /* the slots that must be free besides, which are all of the node's; or 0 */
};

/* For the job's next task. */
struct amount fit_amount(const struct job *job, const struct node *node);

/* The slots that a task which wants that many cores holds there. */
double fit_share(const struct node *node, double cores);

/* What a node has free of each thing that some job asks for. Amounts may be negative. */
struct room {
    double slots;
    int64_t memory;
    int64_t resources[JOB_MAX_RESOURCES]; /* in the order of the job's needs */
};

struct room room_on(const struct node *node, const struct needs *needs, enum fit_horizon horizon);

/* Adds what a task with the needs `held` takes, that many times; a negative count takes it away. */
void room_add(struct room *room, const struct needs *needs, const struct needs *held,
              struct amount amount, int tasks);
unsigned room_count(const struct room *room, const struct needs *needs, struct amount amount);
