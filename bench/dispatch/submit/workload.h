/* The jobs that bench_submit makes: what a workflow engine would submit, but for the tasks' one
 * argument, which tells a light worker how long to take. */
#pragma once

#include <sys/types.h>

#include "control/message.h"

struct workload {
    long long tasks; /* of each job */
    double seconds;  /* a task's mean; each has between half and one and a half times that */
    long long priority, cpus;
    const char *policy, *requirement, *resource;
    double timeout;
    bool mixed; /* five widths, and no two jobs in a million have equal memory or time limits */
};

/* Sends the job with its tasks, and closes its input. `after` is a job's number, or 0. */
int workload_send(const struct workload *workload, struct link *link, uint64_t serial, uid_t user,
                  uint64_t after);
