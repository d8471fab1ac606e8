/* Under --auto the longest tasks start first, so that none is left to run alone at the end. A task
 * is judged by its last run with the same arguments, or by the size of its files. */
#pragma once

#include "dispatcher/plan/memory.h"

/* The waiting task that has not run yet and is to go next; or TASKS_NONE to keep the job's order.
 */
uint32_t longest_next(struct job_turns *own);

/* Likewise for a node that may be slow: the longest that it would finish before the job's end. */
uint32_t longest_for_node(struct job_turns *own, const struct node *node);

/* The shortest. Only once longest_next has found one. */
uint32_t longest_last(struct job_turns *own);

/* Whether it knows enough of the job's tasks to order them. */
bool longest_sorts(const struct job_turns *own);

void longest_note_start(struct job_turns *own, uint32_t index);
void longest_destroy(struct longest_first *list);
