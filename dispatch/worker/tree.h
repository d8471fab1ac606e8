/* Finds and signals all the processes of a task, those that left its session too.
 *
 * A process belongs if it is in one of the tree's sessions, descends from one that belongs, or
 * bears the tree's mark. The mark is a value of RLIMIT_LOCKS, which Linux passes on to every
 * descendant and does not otherwise use; unlike a variable, it outlasts `env -i`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(pid_t) pid_list;

/* Start it zeroed, set the marks, and add the first session. */
struct tree {
    uint64_t first_mark, last_mark;
    pid_list sessions;
};

void tree_add_session(struct tree *tree, pid_t session);
void tree_release(struct tree *tree);

/* Whether such a process belongs, whatever its descent. */
bool tree_claims(const struct tree *tree, pid_t session, uint64_t mark);

/* The node's processes at one time. Start it zeroed, and end it with array_release. */
struct sighting;
typedef ARRAY(struct sighting) process_table;

/* Reads all of /proc, and so blocks. */
void process_table_read(process_table *table);

/* Signals those that belong, but for the process group `spared`, and returns how many they were.
 * Their sessions join the tree, so that they are found again after their parents have died.
 * SIGCONT follows SIGTERM, on which a stopped process could not act. */
size_t tree_signal(struct tree *tree, process_table *table, int signal, pid_t spared);

/* SIGKILL until none is left, for a few seconds at most. Blocks. */
void tree_kill(struct tree *tree);
