/* The rules that turn what has happened into events: what an attempt that is over counts as, and
 * when a job stops. Workers' reports, clients' requests and the plan all come through here.
 *
 * A call that settles an attempt frees it, and may free other copies of its task, which are on
 * other nodes. */
#pragma once

#include "dispatcher/state/attempt.h"

/* Whether that end would be the task's result. If not, its output is not needed. */
bool settle_would_count(const struct attempt *attempt, enum task_outcome outcome, uint32_t code);

/* Whether the task, which gave way as that record says, needs a larger node; and the least memory
 * of one. */
bool settle_has_outgrown(const struct tasks *tasks, const struct record *record);
uint64_t settle_larger_than(const struct node *node);

/* It is collecting, and has as much of its output as is wanted. If it has returned files that
 * count, this first orders their delivery, and is called again after that. */
void settle_finished(struct attempt *attempt);

/* Its worker will never start it. */
void settle_unstarted(struct attempt *attempt);

/* Its worker is gone, or does not have it. `death` says that the task may be to blame. */
void settle_lost(struct attempt *attempt, bool death);
void settle_all_lost(struct node *node);

/* Ends the attempts of one task for good, or with TASKS_NONE those of all: each at once if its node
 * is away, and otherwise when the worker reports. */
void settle_abort_all(struct job *job, uint32_t index);

/* A result for a waiting task that no node is to run. */
void settle_without_attempt(struct job *job, uint32_t index, enum task_outcome outcome);

/* The job starts no more tasks, and will end with that verdict. */
void settle_stop(struct job *job, enum job_state verdict, bool abort_running, const char *format,
                 ...) PRINTF_LIKE(4);

void settle_close_input(struct job *job, bool cut_short);
