/* Keeps what a running task holds in line with what it is seen to use: its memory unless it has a
 * --mem, and under --auto its share of the slots. */
#pragma once

#include "dispatcher/plan/memory.h"

void resize_hear(struct plan *plan, const struct change *change);

/* For the attempts that were measured since the last call. */
void resize_run(struct plan *plan);

/* The cores that it has lately wanted. */
double resize_cores(const struct attempt *attempt);

/* Whether to stop packing the job's tasks on the node, however little each uses: either the node is
 * under pressure, or running more tasks has not made the job faster. */
bool resize_backs_off(const struct job *job, const struct node *node);
