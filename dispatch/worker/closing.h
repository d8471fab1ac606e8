/* Leaving the cluster for good: when the head says so, when the node's allocation is about to end,
 * on a scheduler's warning signal, and for a transient node when its head stays away. Tasks get
 * their job's warning and grace, and count as lost with the node. */
#pragma once

#include "worker/worker.h"

struct closing *closing_create(struct worker *worker);
void closing_destroy(struct closing *closing);

/* Once the tasks are gone, this sets the worker's exit status and breaks the loop. */
void closing_begin(struct closing *closing, const char *why);
bool closing_has_begun(const struct closing *closing);

/* When it will begin by itself, since the epoch; or 0. Accepts NULL. */
double closing_time(const struct closing *closing);
