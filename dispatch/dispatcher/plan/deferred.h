/* Jobs with a --begin time in the future, the soonest first. They are in no queue. */
#pragma once

#include "dispatcher/plan/memory.h"

/* For a job that is in no queue. Does nothing unless its time is yet to come. */
void deferred_add(struct plan *plan, struct job *job);

/* Before the job may join a queue, and before any other call after its time has changed. */
void deferred_remove(struct plan *plan, struct job *job);

/* A job whose begin time has come, or NULL. */
struct job *deferred_first_due(const struct plan *plan);
