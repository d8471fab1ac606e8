/* Nodes that are away, and nodes that fail everything. */
#pragma once

#include "dispatcher/attempt.h"

/* Counts a finished attempt for or against its node. */
void faults_note_end(const struct attempt *attempt);

/* Gives up all the attempts of a node. `death` is as for settle_lost. */
void faults_lose_attempts(struct node *node, bool death);

/* Gives a node that was set aside a clean slate. */
void faults_forgive(struct node *node);

/* Gives up attempts that are overdue, and journals those that last. */
void faults_tick(struct dispatcher *dispatcher, double now);
