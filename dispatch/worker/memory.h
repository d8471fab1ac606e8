/* Control groups that hold tasks to their --mem, where this worker is allowed to make them. */
#pragma once

#include "worker/tree.h"
#include "worker/worker.h"

struct memory_group;

/* NULL where it is not. Every call below but the two that make and enter a group accepts NULL. */
struct memory_groups *memory_groups_create(uint64_t instance);

/* Kills what is left in the groups, and removes them. Blocks. */
void memory_groups_remove_all(const struct memory_groups *groups);
void memory_groups_destroy(struct memory_groups *groups);

struct memory_group *memory_group_create(const struct memory_groups *groups, uint64_t attempt,
                                         uint64_t bytes, struct error *error);
void memory_group_destroy(struct memory_group *group);

/* Its open cgroup.procs. */
int memory_group_entrance(const struct memory_group *group);

/* Adds the sessions of its processes to the tree, and returns whether it has any. */
bool memory_group_add_to_tree(const struct memory_group *group, struct tree *tree);

/* Whether the kernel has killed a process of it for lack of memory. */
bool memory_group_ran_out(const struct memory_group *group);
