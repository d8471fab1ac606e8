/* A control group for each task, where this worker is allowed to make them. It counts the task's
 * memory and CPU time, and holds it to its --mem.
 *
 * Making and removing a group costs as much as a very short task, so one that has stayed almost
 * empty serves the next task too. */
#pragma once

#include "worker/tree.h"
#include "worker/worker.h"

struct group;

/* NULL where it is not. The next two accept NULL. */
struct groups *groups_create(uint64_t instance);

/* Kills what is left in the groups, and removes them. Blocks. */
void groups_remove_all(const struct groups *groups);
void groups_destroy(struct groups *groups);

/* `limit` is in bytes, or 0. */
struct group *group_take(struct groups *groups, uint64_t limit, struct error *error);

/* `vacated` says that no process can be left in it. Accepts NULL, as does group_add_to_tree. */
void group_give_back(struct group *group, bool vacated);

/* Its folder, open, for CLONE_INTO_CGROUP. -1 under v1. */
int group_descriptor(const struct group *group);

/* Moves the caller, which has one thread, into it. Makes system calls only, and returns how many
 * bytes they wrote. */
int group_enter(const struct group *group);

struct group_memory {
    double held;  /* anonymous and shared memory */
    double other; /* page cache, and the kernel's own */
};

struct group_memory group_read_memory(const struct group *group);

/* The most of both kinds together so far. NaN under v2 before Linux 5.19. */
double group_read_peak(const struct group *group);

/* Since it was taken. NaN where the kernel does not count it for us. */
double group_read_cpu_seconds(struct group *group);

/* Whether the kernel has killed a process of it for lack of memory, and at whose limit. */
enum memory_kill { NO_MEMORY_KILL, KILLED_AT_OWN_LIMIT, KILLED_FOR_NODE };
enum memory_kill group_read_kills(const struct group *group);

/* Adds the sessions of its processes to the tree, and returns whether it has any. */
bool group_add_to_tree(const struct group *group, struct tree *tree);
