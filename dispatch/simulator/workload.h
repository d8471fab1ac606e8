/* A made-up shared cluster, and the jobs that its users bring. All of it follows from the seed.
 * docs/performance/dispatch.md has the distributions. */
#pragma once

#include "simulator/machine.h"

enum { WORKLOAD_USERS = 20 };

struct workload {
    uint64_t seed;
    size_t nodes;
    double days; /* over which jobs arrive */
    double load; /* all their work, as a part of what the slots could do in that time */
};

struct arrival {
    double time;
    unsigned user;
    bool gang;
    uint32_t tasks, cpus;
    uint64_t memory; /* of each task, or 0 */
    double seconds;  /* the mean of its tasks */
    double timeout;  /* or 0 */
    bool after_last; /* it comes after the same user's previous job */
};

typedef ARRAY(struct arrival) arrivals;

struct machine_spec workload_node(size_t node);

/* In the order of their times. */
int workload_make(const struct workload *workload, arrivals *jobs);

/* For the job at that place among the arrivals. */
double workload_task_seconds(const struct workload *workload, const arrivals *jobs, size_t job,
                             uint32_t task);
