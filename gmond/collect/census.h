/* Tells what others take of a node from what our own tasks do. This process counts for nothing. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cgroup/cgroup.h"
#include "collect/collect.h"

struct census;

/* The node, and what the kernel has just said of it. */
struct census_scope {
    const struct cgroup_limit *cpu_group;    /* count the threads of this cgroup alone; or NULL */
    const struct cgroup_limit *memory_group; /* likewise for memory */
    const cpu_set_t *cpus;                   /* count the threads on these CPUs alone; or NULL */
    uint64_t newest_id;                      /* of a process or thread; or 0 */
    double runnable_per_cpu;
    double bytes_in_use;
    double shared_bytes; /* the whole host's shared memory */
};

struct census_result {
    double foreign_runnable;
    double foreign_bytes;
    bool partial;        /* the node is the host, and a namespace or hidepid hides part of it */
    double own_runnable; /* counted only then */
};

struct census *census_create(const struct collect_settings *settings);
void census_destroy(struct census *census);

int census_take(struct census *census, const struct census_scope *scope, double now,
                struct census_result *result);
