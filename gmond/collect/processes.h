/* Tells the load of our own tasks from everyone else's. Ours are the processes named vagus-worker
 * and their descendants.
 *
 * Reading the state of every thread each second would cost milliseconds. A process's CPU clock
 * costs a hundredth as much, so only those whose clocks have moved are looked at. And /proc is
 * listed only after something has been started. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct processes;

struct census_scope {
    const char *cpu_group;    /* count the threads of this cgroup alone; or NULL */
    const char *memory_group; /* likewise for memory */
    const cpu_set_t *cpus;    /* count the threads on these CPUs alone; or NULL */
};

struct census {
    unsigned foreign_runnable;
    unsigned own_runnable;
    double own_bytes; /* resident, and backed by no file */
    bool partial;     /* a namespace or hidepid hides processes from us */
};

struct processes *processes_create(const char *proc_root);
void processes_destroy(struct processes *processes);

/* This process counts for nothing. `newest_id` is the last that the kernel gave out, or 0. */
int processes_count(struct processes *processes, const struct census_scope *scope,
                    uint64_t newest_id, struct census *census);
