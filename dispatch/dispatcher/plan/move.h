/* Under --auto, a task on a node that has become loaded is evicted if it would finish sooner by
 * starting again elsewhere. The ranks of a gang all start again together. */
#pragma once

#include "dispatcher/plan/memory.h"

void moves_hear(struct plan *plan, const struct change *change);

/* Call it only when no waiting task can start, so that a move takes room that nobody wants. */
void moves_sweep(struct plan *plan);

/* Evicts it, whatever the gain, if it may run again and some other node could take it. */
void move_away(struct attempt *attempt);
