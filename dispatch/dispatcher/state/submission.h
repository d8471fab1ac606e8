/* The events that enter a new job, with its environment shared where an equal one is known. */
#pragma once

#include "dispatcher/state/job.h"

/* The description has its environment, and `submitted.environment` is left out. NULL if the job is
 * malformed, or for lack of memory. */
struct job *submission_enter(struct state *state, uint64_t id, Pb__Submitted submitted);

/* Adds one task without arguments. */
bool submission_add_task(struct job *job, uint32_t number);
