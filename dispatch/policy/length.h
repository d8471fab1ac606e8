/* What a job's finished tasks tell of the rest. */
#pragma once

#include <stdbool.h>

#include "policy/speed.h"

/* Start it zeroed. Means are of recent tasks; they are zero while `samples` is. */
struct length {
    double samples;
    double wall;      /* seconds */
    double work;      /* seconds on an idle node of usual speed */
    double computing; /* the part of `work` that is spent on a CPU */

    /* For speeds: the logarithms of the nodes' latest tasks, each node weighted by how many have
     * lately ended there. */
    double latest_logs, latest_weights; /* sums */
    double age;                         /* weights fall by a factor of e as this grows by 1 */
    double most_running;
    double common;         /* by how much tasks on any node have lately been under that mean */
    bool common_is_shared; /* it stands out, and not by one node alone */
    double too_short;      /* the part of the runs that say nothing of a node */

    /* Of the logarithm, from pairs of tasks on one node, so that uneven nodes do not add to it. */
    double pairs;
    double variance;
};

struct length_sample {
    double tasks;
    double wall, cpu; /* seconds for all of the tasks; CPU time per CPU that they were given */
    double running;   /* other runs of the job */
    double cpu_share; /* weight_cpu_share() while they ran */
    double now;
};

/* The job's latest tasks on one node. Start it zeroed. */
struct length_latest {
    double alone;            /* seconds of the last */
    double log, weight, age; /* as they went into the sums */
};

/* `latest` is of the sample's node, as is `speed`, which may be NULL. */
void length_learn(struct length *length, const struct length_sample *sample,
                  struct length_latest *latest, struct speed *speed);

/* How many times longer than `work` a task takes with this share of a core. */
double length_stretch(const struct length *length, double cpu_share);

/* The variance of the logarithm of a task's length; a guess at first. */
double length_variance(const struct length *length);

/* The work that a task can be expected to have left after `done`, both as parts of `work`. */
double length_remaining(const struct length *length, double done);
