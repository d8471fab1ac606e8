/* What becomes of an attempt that is over: its task's one result, a reason to try again, or
 * nothing. Each call that settles an attempt destroys it, and may destroy other copies of its task,
 * which are on other nodes. */
#pragma once

#include "dispatcher/attempt.h"

/* Whether `end`, once set, would be its task's result. If not, its output is not needed. */
bool settle_would_count(const struct attempt *attempt);

/* It has `end`, and as much of its output as is wanted. */
void settle_finished(struct attempt *attempt);

/* Its worker will never start it. */
void settle_unstarted(struct attempt *attempt);

/* Its worker is gone. `death` says that the task may be to blame. */
void settle_lost(struct attempt *attempt, bool death);

/* Ends it for good: at once if its node is away, and otherwise when the worker reports. */
void settle_abort(struct attempt *attempt);

/* A result for a waiting task that no node is to run. */
void settle_without_attempt(struct job *job, uint32_t index, enum task_outcome outcome);

/* Ends a run that a worker holds and nobody wants. It keeps the run until all so far is durable. */
void settle_disown(struct node *node, uint64_t attempt);
