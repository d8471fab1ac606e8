/* Jobs that come after others, as a whole or task by task. A job that comes after another is its
 * *dependent* in the first case, and its *follower* in the second.
 *
 * A job that is no longer in the state counts as having ended in the way that was needed, unless
 * the Submitted event says otherwise. So one that has unfinished followers must stay in the state.
 */
#pragma once

#include "dispatcher/state/job.h"

/* Whether a job that has ended in that state lets a dependent run. */
bool after_is_met(enum job_after on, enum job_state ended_as);

bool after_has_dependents(const struct job *job);
bool after_is_dependent(const struct job *job, const struct job *earlier);
bool after_has_followers(const struct job *job);

/* A task that is blocked and now can never run, or TASKS_NONE. */
uint32_t after_doomed_task(const struct job *job);

/* An unfinished job that it follows, or NULL. */
const struct job *after_followed_job(const struct job *job);

/* Of an ended job, for a Successes message. Fails for lack of memory. */
typedef ARRAY(uint32_t) number_ranges;
int after_list_successes(struct job *job, number_ranges *ranges);

/* For events. They add the other jobs that they change to the state's `affected`. */
void after_note_submitted(struct job *job, const Pb__Submitted *submitted);
void after_note_task(struct job *job, uint32_t index);
void after_note_result(struct job *job, uint32_t index);
void after_note_ended(struct job *job);
void after_stop_following(struct job *job);

void links_destroy(struct links *links);
