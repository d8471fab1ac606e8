/* The soft resource limits of whoever submits a job, for its tasks. They travel as one variable of
 * the job's environment, which is stored once for all the jobs that share it. */
#pragma once

#include <sys/resource.h>

#include "base/pack.h"

/* Such as stack=unlimited,core=0. Tasks do not see it. */
#define ULIMITS_VARIABLE "VAGUS_ULIMITS"

enum { ULIMITS_MOST = 10 };

struct ulimits {
    size_t count;
    struct ulimit {
        int resource;
        struct rlimit limit;
    } items[ULIMITS_MOST];
};

/* Adds the variable, with this process's limits, to a string list. */
void ulimits_describe(struct pack *environment);

/* What a child of this process must set to have the limits in `value`, which may be NULL, as far as
 * this process's hard limits allow. `descriptors` is its limit on those if `value` has none. */
void ulimits_adapt(const char *value, rlim_t descriptors, struct ulimits *changes);
