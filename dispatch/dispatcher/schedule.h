/* Decides which job gets the next free slot. That job's policy then decides which slot.
 *
 * The user with the fewest slots in use goes first; of that user's jobs, the one with the highest
 * priority, then the fewest slots. Ties go to whoever has waited longest for a turn. */
#pragma once

#include "dispatcher/job.h"

struct scheduler *scheduler_create(struct dispatcher *dispatcher);
void scheduler_destroy(struct scheduler *scheduler);

/* Asks for a pass, which runs once the loop has handled all that is pending. */
void schedule_soon(struct dispatcher *dispatcher);

/* Whether it has tasks that only lack a place. */
bool schedule_is_candidate(const struct job *job);

/* Whether `a` would get a slot before `b`. */
bool schedule_precedes(const struct job *a, const struct job *b);
