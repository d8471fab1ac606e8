/* Looks once a second, off the loop, at who computes on the worker's GPUs. It credits each task
 * with its use, and tells the head which GPUs somebody else has taken. */
#pragma once

#include "worker/worker.h"

/* Runs the loop until the first look is done, or for a few seconds if the driver hangs. */
struct gpu_watch *gpu_watch_create(struct worker *worker);
void gpu_watch_destroy(struct gpu_watch *watch);

/* Points into the watch. NULL if there are none, or if `watch` is NULL. */
Pb__ForeignGpus *gpu_watch_foreign(struct gpu_watch *watch);
