/* One job on a made-up cluster, to compare policies. All of it follows from the seed, so every
 * policy meets the same. */
#pragma once

#include "policy/policy.h"

enum world_speeds {
    SPEEDS_EVEN,
    SPEEDS_STEPPED,   /* 0.25, 0.5, 0.75 and 1, each on a quarter of the nodes */
    SPEEDS_SCATTERED, /* anywhere from 0.25 to 1 */
};

/* Foreign load is three runnable threads for each core. */
enum world_load {
    LOAD_NONE,
    LOAD_LASTING,  /* on a quarter of the nodes */
    LOAD_ARRIVING, /* on a quarter of the nodes, from some time in the first two task lengths */
    LOAD_BURSTS,   /* on every node, for 5 s at a time, a quarter of the time */
};

struct world {
    uint64_t seed;
    size_t nodes;
    unsigned cores; /* and slots, of each node */
    enum world_speeds speeds;
    enum world_load load;

    uint64_t job; /* another number gives other tasks on the same cluster */
    size_t tasks;
    double task_seconds; /* the mean, at speed 1 */
    double spread;       /* the standard deviation of their logarithm; 0 for equal lengths */
};

double world_speed(const struct world *world, size_t node);

struct simulation {
    enum policy_kind policy;
    bool speculate;
    bool without_metrics;
    double metrics_delay; /* seconds */
    struct speed *speeds; /* one for each node: what earlier jobs measured, and this one adds to */
};

/* Returns the seconds from the job's submission to its end; or -1, as simulator_finish does. */
double simulate(const struct world *world, const struct simulation *simulation);
