/* Starts a task's first process. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "worker/identity.h"

struct spawn {
    char *const *direct; /* tried first, along `search_path`; may be NULL */
    char *const *shell;  /* its first word is a path */
    char *const *environment;
    const char *search_path;
    const char *folder;
    mode_t umask;
    int nice;
    rlim_t cpu_seconds; /* or 0 */
    struct rlimit descriptors;
    uint64_t mark; /* see tree.h */
    const struct identity *identity;
    int outputs[2];
    int cgroup; /* an open cgroup.procs to join, or -1 */

    pid_t *pid; /* set before the child first runs, so before it can be reaped */

    /* What went wrong, if anything did. */
    const char *failed_step;
    int failure;
};

/* Returns once the child has called exec or given up, which on a dead file system is never: call
 * it off the loop, from a thread that blocks all signals and outlives the task. */
void spawn_run(struct spawn *spawn);
