/* Plain words on why tasks ran where they did, or why they wait. Every user may read them, so they
 * hold no commands or arguments. They also serve for a job from the history, which has no plan. */
#pragma once

#include "dispatcher/plan/plan.h"
#include "dispatcher/state/summary.h"
#include "policy/reason.h"

/* Whether the job is ready to run, but no node would take a task of it even if all our other tasks
 * ended. If so, it also writes a clause that says why. */
bool why_stuck(const struct job *job, struct error *why);

/* Whether the job has waiting tasks, or has no tasks yet. If so, it also writes a clause that says
 * why. */
bool why_waits(const struct plan *plan, const struct job *job, struct error *why);

/* A clause to follow "ran on NODE: ". */
const char *why_placed(const struct attempt_row *row, char text[POLICY_REASON_TEXT_SIZE]);

/* These add sentences to a string_list. */
void why_job(const struct plan *plan, const struct job *job, struct pack *lines);
void why_task(const struct plan *plan, const struct job *job, uint32_t index, struct pack *lines);

/* NULL for a cause that is not known. */
const char *why_moved(enum move_cause cause);
