/* Claims keep small tasks from starving a large one. A job that finds no room claims it on the
 * nodes that will be clear soonest. Until it starts, other jobs get only the unclaimed room there,
 * unless they are ahead of it in line, or will have ended before it could start. A gang's claim
 * moves to whatever room becomes free first.
 *
 * A node has one claim at most, and so has a user. Claims other than the foremost keep no more than
 * half the cluster. */
#pragma once

#include "dispatcher/plan/memory.h"

struct claim {
    struct job *job;
    ARRAY(struct node *) nodes;
    uint64_t slots;
    double start_by; /* when the tasks in its way should be gone; NaN if that is out of date */
    struct claim *prev, *next;
};

/* Whether the job may need more room than a single ending task frees. */
bool claim_is_large(const struct job *job);

/* Whether there would be room for it if all our tasks ended. */
bool claim_could_be_met(const struct job *job);

bool claim_binds(struct claim *claim, const struct job *job);

/* Notes that the job found no room. A large job then makes its claim just before another job
 * starts. */
void claim_want(struct plan *plan, struct job *job);

/* Call it before `starting` takes room. Returns whether there are new claims. */
bool claims_make_wanted(struct plan *plan, const struct job *starting);

/* Keeps room that is free now, for the moment in which a gang's nodes get ready. */
void claim_shares(struct plan *plan, struct job *job, const gang_shares *shares);
void claim_give_up_shares(struct plan *plan, struct job *job); /* but no other claim */

/* Call it when the job starts, or no longer waits for room. */
void claim_withdraw(struct plan *plan, struct job *job);

void claim_note_news(struct plan *plan, struct node *node);

/* Gives up claims that cannot be met any more. */
void claims_sweep(struct plan *plan);
