/* A made-up cluster and job. All of it follows from the seed, so every policy meets the same. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* The length of the node's task number `turn`. No policy sees a length before it places the task,
 * so tying lengths to nodes leaves each policy's odds as they are, and gives all the same luck. */
double world_task_seconds(const struct world *world, size_t node, size_t turn);

/* The node's foreign runnable threads at `time`, which stay so at least `until`. */
double world_foreign(const struct world *world, size_t node, double time, double *until);
