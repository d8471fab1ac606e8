/* A task lends its slots to the jobs that it starts, so that they cannot be stuck behind it while
 * it waits for them.
 *
 * A *step* runs in borrowed slots alone: those of the whole job for the script of `submit -n`, and
 * otherwise those of its one parent. Any other job that a task has submitted or waits for stays in
 * the queue, and may also borrow while the task waits. */
#pragma once

#include "dispatcher/plan/fit.h"

struct borrower {
    uint64_t job;
    unsigned waits; /* of the parent, for this job */
};

struct loan {
    uint64_t parent; /* an attempt */
    ARRAY(struct borrower) borrowers;
    unsigned waits;
    bool has_steps, due;
    UT_hash_handle hh;
};

void loans_meet_job(struct plan *plan, struct job *job);
void loans_hear(struct plan *plan, const struct change *change);

/* Call it after the pass, since free slots are better than borrowed ones. */
void loans_run(struct plan *plan);
void loans_sweep(struct plan *plan);
void loans_release(struct plan *plan);

/* Whether the parent's slots could hold what the job must start at once. */
bool loans_could_hold(const struct job *job, const struct attempt *parent);

/* Whether it is the parent, or holds slots of the same allocation. */
bool loans_lends_for(const struct attempt *attempt, const struct attempt *parent);

/* Of the possible lenders on the node, the one with the most slots to spare. */
const struct attempt *loans_choose_lender(const struct attempt *parent, const struct node *node);

/* The job in whose slots a step runs, or NULL. */
const struct job *loans_host_of(const struct job *job);
