/* The processes that have come to the worker, as a subreaper, because their parents ended.
 *
 * Whatever outlives a task's first process is one of them, or descends from one. So they tell
 * whether a task has left anything, for the price of one read and without a search of /proc. */
#pragma once

#include "base/error.h"
#include "worker/tree.h"

struct orphans;

/* Makes the worker a subreaper. Call it from the main thread, to which Linux gives the orphans;
 * tasks are the children of other threads. */
struct orphans *orphans_create(struct error *error);
void orphans_destroy(struct orphans *orphans);

/* Tell it of each child that is reaped, since its number may be used again. */
void orphans_forget(struct orphans *orphans, pid_t pid);

/* Whether any belongs to the tree. Also true if that cannot be told. */
bool orphans_include(struct orphans *orphans, const struct tree *tree);
