/* Nodes that fail tasks which do not fail elsewhere, and nodes that are away. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Whether the job is to keep off the node for now. */
bool faults_avoids(const struct job *job, const struct node *node);

/* Tells the job's user that the job now avoids a node. Once that has happened to two users there,
 * with no success in between, the node is set aside for everyone. */
void faults_report(struct job *job, struct tally *tally);

void faults_hear(struct plan *plan, const struct change *change);

/* Gives up attempts on nodes that have been away too long, and lets set-aside nodes work again. */
void faults_sweep(struct plan *plan);
