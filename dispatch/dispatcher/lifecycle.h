/* Moves jobs from state to state. These calls only take note: attempts are ended, and so are jobs,
 * in a review that runs from the loop, so that a caller may go on with whatever it holds. */
#pragma once

#include "dispatcher/job.h"

struct lifecycle *lifecycle_create(struct dispatcher *dispatcher);
void lifecycle_destroy(struct lifecycle *lifecycle);

/* Call it after anything that may let the job begin or end. */
void lifecycle_review(struct job *job);

void lifecycle_close_input(struct job *job, bool cut_short);

/* It starts no more tasks. The first verdict stands, unless a later one is a cancel. */
void lifecycle_stop(struct job *job, enum job_state verdict, bool abort_running, const char *format,
                    ...) PRINTF_LIKE(4);

/* After each result. */
void lifecycle_check_halt(struct job *job);

/* Gives up on input that nobody sends, and tells users of jobs that no node will take. */
void lifecycle_tick(struct dispatcher *dispatcher, double now);
