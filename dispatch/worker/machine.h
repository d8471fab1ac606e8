/* What this node tells the head about itself. */
#pragma once

#include "worker/worker.h"

/* Sets the worker's user, cores, slots and memory. Blocks. */
int machine_measure(struct worker *worker, struct error *error);

/* `socket` leads to the head. Sets the worker's address. NULL for lack of memory. */
Pb__NodeInfo *machine_describe(struct worker *worker, int socket, struct arena *arena);
