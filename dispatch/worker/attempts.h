/* The attempts that the head has sent: they wait for slots, run, and are kept with their output
 * until the head releases them. */
#pragma once

#include "worker/worker.h"

struct attempts *attempts_create(struct worker *worker);

/* After processes_destroy. */
void attempts_destroy(struct attempts *attempts);

/* Fails if it cannot be kept. The head learns of that from the next Hello. */
int attempts_enqueue(struct attempts *attempts, const Pb__Start *start);

/* These pass over an attempt that is not here. */
void attempts_abort(struct attempts *attempts, uint64_t id);
void attempts_evict(struct attempts *attempts, uint64_t id);
void attempts_signal(struct attempts *attempts, uint64_t id, int signal);
void attempts_resume(struct attempts *attempts, const Pb__Resume *resume);
void attempts_release(struct attempts *attempts, uint64_t id);

/* Starts what can start now, and drops what waited for a job that is unfit or held up. */
void attempts_advance(struct attempts *attempts);

/* Tells the head now of all the job's attempts that have left the queue. */
void attempts_confirm_starts(struct attempts *attempts, const struct job *job);

/* Drops those that have not started. The others go on, unreported until they are resumed. */
void attempts_disconnect(struct attempts *attempts);

/* Evicts them all, and starts no more. Their ends are not reported. */
void attempts_give_up_all(struct attempts *attempts);
bool attempts_any_running(const struct attempts *attempts);

/* Fills in `held`. Fails for lack of memory. */
int attempts_list_held(const struct attempts *attempts, Pb__Hello *hello, struct arena *arena);
