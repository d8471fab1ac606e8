/* The memory that is left on the node: on the machine, or under the limit of the worker's cgroup.
 */
#pragma once

#include <stdbool.h>

struct headroom *headroom_create(void);
void headroom_destroy(struct headroom *headroom);

/* The node's bytes in all. */
double headroom_total(const struct headroom *headroom);

/* The bytes that can be had without swapping or a kill. */
double headroom_read(const struct headroom *headroom);

/* How many processes the kernel has killed for lack of memory: in the worker's cgroup, or where
 * that is not told, on the whole machine. */
double headroom_read_kills(const struct headroom *headroom);
bool headroom_counts_all_kills(const struct headroom *headroom);
