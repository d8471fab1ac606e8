/* Keeps what a running task holds in line with what it is seen to use: its memory unless it has a
 * --mem, and under --auto its share of the slots. */
#pragma once

#include "dispatcher/plan/memory.h"

void resize_hear(struct plan *plan, const struct change *change);

/* For the attempts that were measured since the last call. */
void resize_run(struct plan *plan);

/* The cores that it has lately wanted. */
double resize_cores(const struct attempt *attempt);

/* Whether the node should have no more tasks of the job than it has slots, however little each
 * uses: the node is under pressure, or more tasks have not raised the job's rate. */
bool resize_backs_off(const struct job *job, const struct node *node);
