/* Claims keep small tasks from starving a large one. A job that finds no room claims it on some
 * nodes, and other jobs get only what is left over there until it has started. A node has one
 * claimant at most, and each claim is met once the tasks now running have ended. */
#pragma once

#include "dispatcher/job.h"

/* Claims room for that many tasks, or for none if it cannot have all. A claim that still holds is
 * kept. With a `network`, only on nodes for which gang_same_network is true. */
void claim_room(struct job *job, unsigned tasks, const struct node *network);

/* Adds one node to the job's claim, unless another job has claimed it. */
void claim_node(struct job *job, struct node *node, unsigned tasks);

void claim_drop(struct job *job);
