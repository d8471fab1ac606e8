/* A node's measured speed: how long its tasks take beside the same jobs' tasks elsewhere, once
 * waiting for a CPU is taken out. It outlives jobs, so the caller keeps one for each node. */
#pragma once

/* Start it zeroed. */
struct speed {
    double logarithm;
    double evidence; /* the precision that measurements have added to the prior's */
};

/* 1 for a usual node, and until the evidence says otherwise. */
double speed_value(const struct speed *speed);

/* Takes in one measurement of the speed's logarithm, which has that variance. */
void speed_observe(struct speed *speed, double logarithm, double variance);
