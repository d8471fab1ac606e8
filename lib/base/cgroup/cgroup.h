/* The limits that control groups, v1 or v2, put on this process. A limit on any group above its own
 * binds it too, so each is the lowest up the tree. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* The roots are "/proc" and "/sys", or what stands in for them. */

struct cgroup_place {
    char folder[PATH_MAX];
    char group[PATH_MAX]; /* as /proc/PID/cgroup names it */
    size_t top;           /* the length of the mount point, with which `folder` begins */
    bool unified;         /* it is of v2 */
};

/* This process's own group for a controller such as "cpu". Fails with ENOENT if none is mounted. */
int cgroup_find_own(const char *proc_root, const char *sys_root, const char *controller,
                    struct cgroup_place *place);

/* The same for any process; 0 is this one. */
int cgroup_find(const char *proc_root, const char *sys_root, pid_t process, const char *controller,
                struct cgroup_place *place);

struct cgroup_limit {
    double amount;         /* cores or bytes; INFINITY for none */
    char folder[PATH_MAX]; /* of the group that sets it */
    char group[PATH_MAX];  /* its name, which is "" for the root */
    const char *controller;
    bool unified; /* that group is of v2 */
};

struct cgroup_limits {
    struct cgroup_limit cores; /* by quota; affinity is another matter */
    struct cgroup_limit memory;
};

/* What cannot be read sets no limit. */
void cgroup_read_limits(const char *proc_root, const char *sys_root, struct cgroup_limits *limits);

/* Whether a process is in the group that sets a limit, or below it. Unlike a listing of a group of
 * v1, this costs nothing for each thread. */
bool cgroup_holds(const char *proc_root, const struct cgroup_limit *limit, pid_t process);

/* The CPUs of this process's affinity, or its quota if that is less. */
double cgroup_usable_cores(const struct cgroup_limits *limits);

/* The bytes that a group and those below it use, less the page cache and the slab (cached names and
 * inodes) that the kernel can take back. Each page counts once, shared memory too. NaN if unknown.
 */
double cgroup_memory_in_use(const char *proc_root, const char *folder, bool unified);

/* Visits every process in the group and in those below it. */
void cgroup_each_process(const char *folder, void (*visit)(void *context, pid_t process),
                         void *context);
