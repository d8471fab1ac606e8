/* The memory that others use: all that is in use, less that of our workers and their tasks.
 *
 * Each task is estimated at each census, from figures that are cheap and that any user may read.
 * Where task_meter.h has measured it, the estimate only says how it has changed since. */
#pragma once

#include "collect/census.h"
#include "collect/processes.h"

/* In bytes. It needs the marks of ownership.h, and leaves the estimates in `task_memory`. */
double foreign_memory_count(struct processes *processes, const char *proc_root,
                            const struct census_scope *scope);
