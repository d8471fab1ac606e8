/* Starts a task's first process. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "control/job/ulimits.h"
#include "worker/groups.h"
#include "worker/identity.h"
#include "worker/lanes.h"

struct spawn {
    char *const *direct; /* tried first, along `search_path`; may be NULL */
    char *const *shell;  /* its first word is a path */
    bool is_wrapped;     /* that is ours, and runs even if the user could not reach it */
    char *const *environment;
    const char *search_path;
    const char *folder;
    mode_t umask;
    int nice;
    rlim_t cpu_seconds; /* or 0 */
    const struct ulimits *ulimits;
    uint64_t mark; /* see tree.h */
    const struct identity *identity;
    int outputs[2];
    const struct group *group; /* or NULL */
    bool has_memory_request;

    /* Set before the child runs, so before it can be reaped. 0 again if a visit is refused. */
    pid_t *pid;
    struct call *call;
    int wrapper; /* in the child */
    bool born_in_group;
    size_t written; /* bytes, by the child before exec, which are not the task's */

    /* What went wrong, if anything did. */
    const char *failed_step;
    int failure;
};

/* Returns once the child has called exec or given up, which on a dead file system is never: call
 * it as the work of `call`, whose thread blocks all signals and outlives the task. */
void spawn_run(struct spawn *spawn, struct call *call);

/* Gives an open file a number so high that no child copies it, and returns that; accepts -1. A
 * child has to close its copies, and on NFS or FUSE each close waits for the server. */
int spawn_keep_from_children(int file);

/* Asks for short time slices for this thread. From Linux 6.12 it then gets a core as soon as it
 * wakes, rather than waiting behind one task while another core idles. */
void spawn_hasten_thread(void);
