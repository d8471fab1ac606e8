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
struct orphans *orphans_create(pid_t warden, struct error *error);
void orphans_destroy(struct orphans *orphans);

/* Tell it of each child that is reaped, since its number may be used again. */
void orphans_forget(struct orphans *orphans, pid_t pid);

/* Whether that child of the worker belongs to the tree. */
bool orphan_belongs(struct orphans *orphans, pid_t pid, const struct tree *tree);

/* Replaces the list with those that belong to the tree. */
void orphans_list(struct orphans *orphans, const struct tree *tree, pid_list *list);

/* The last also if it cannot be told. */
enum orphans_found { NO_ORPHANS, ORPHANS_OF_OTHERS, ORPHANS_OF_TREE };
enum orphans_found orphans_search(struct orphans *orphans, const struct tree *tree);
