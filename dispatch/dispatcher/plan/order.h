/* Who goes first.
 *
 * Among users, the one with the least use: the slots that they hold now, plus those that they have
 * held on average lately. Among one user's jobs, the highest priority, then the fewest slots. Ties
 * go to whoever has waited longest for a turn. */
#pragma once

#include "dispatcher/plan/memory.h"

bool order_user_precedes(struct user_plan *a, struct user_plan *b);

/* For two jobs of one user. */
bool order_job_precedes(const struct job *a, const struct job *b);

/* For any two jobs. One that has or wants a claim moves up as it waits; otherwise light users could
 * take its slots for ever. */
bool order_precedes(const struct job *a, const struct job *b);

/* Call it when the job is about to get a slot. */
void order_take_turn(struct plan *plan, struct job_turns *own);

/* Call it when the job gives a slot back. It was not waiting meanwhile, so it goes behind the jobs
 * that were. */
void order_end_turn(const struct plan *plan, struct job_turns *own);
