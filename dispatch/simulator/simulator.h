/* Runs a job on a made-up cluster under a real policy. Threads share a node's cores equally.
 * The policy learns what a dispatcher would: late metrics, and the times of finished tasks. */
#pragma once

#include "policy/policy.h"
#include "simulator/world.h"

struct simulation {
    enum policy_kind policy;
    bool speculate;
    bool without_metrics;
    double metrics_delay; /* seconds */
    struct speed *speeds; /* one for each node: what earlier jobs measured, and this one adds to */
};

/* Returns the seconds until the last task's first result; -1 with errno ENOMEM, or EDEADLK if the
 * policy left tasks waiting for ever. */
double simulate(const struct world *world, const struct simulation *simulation);
