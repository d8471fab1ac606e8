/* Finds and signals all the processes of a task, those that left its session too.
 *
 * A process belongs if it is in one of the tree's sessions, descends from one that belongs, or
 * bears the tree's mark. The mark is a value of RLIMIT_LOCKS, which Linux passes on to every
 * descendant and does not otherwise use; unlike a variable, it outlasts `env -i`.
 *
 * These calls read /proc, and block. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Start it zeroed, set the marks, and add the first session. */
struct tree {
    uint64_t first_mark, last_mark;
    pid_t *sessions;
    size_t session_count;
};

void tree_add_session(struct tree *tree, pid_t session);
void tree_release(struct tree *tree);

/* Returns how many got the signal. Their sessions join the tree, so that they are found again
 * after their parents have died. */
size_t tree_signal(struct tree *tree, int signal);

/* SIGKILL until none is left, for a few seconds at most. */
void tree_kill(struct tree *tree);
