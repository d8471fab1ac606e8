/* A node's measured speed: how long its tasks take beside the same jobs' tasks elsewhere, once
 * waiting for a CPU is taken out. It outlives jobs, so the caller keeps one for each node. */
#pragma once

/* Start it zeroed. */
struct speed {
    double logarithm;
    double evidence;   /* the precision that measurements have added to the prior's */
    double fades_from; /* both, unless another measurement comes */
};

/* 1 for a usual node, until the evidence says otherwise, and again once that is old. */
double speed_value(const struct speed *speed, double now);

/* Takes in one measurement of the speed's logarithm, which has that variance, from a task that has
 * just ended after `seconds`. */
void speed_observe(struct speed *speed, double logarithm, double variance, double now,
                   double seconds);
