/* Nodes for ranks that run in step, and so at the pace of the slowest. */
#pragma once

#include "policy/weight.h"

/* Sets placed[i] to the ranks that nodes[i] takes, at most its `room`. The worst rank is as fast as
 * it can be, within a few percent; of such placements, this one has the fewest nodes. Each rank
 * takes `cpus`. Returns the worst rank's rate, or -1 with errno EAGAIN if the ranks do not fit. */
double gang_place(const struct policy_node *nodes, size_t count, unsigned ranks, double cpus,
                  unsigned *placed);
