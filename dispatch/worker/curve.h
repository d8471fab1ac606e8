/* A task's CPU and memory over time, in a bounded number of points. */
#pragma once

#include "control/job/outcome.h"
#include "wire/wire.h"

/* Start it zeroed. */
struct curve {
    unsigned doublings; /* of the step */
    double end;         /* seconds that it covers */
    double cpu_seconds; /* up to there */
    double memory;      /* there */
    float cpu[USE_MOST_POINTS];
    float most_memory[USE_MOST_POINTS];
};

/* Carries it on to `seconds`. `highest` is the most memory since its last end. */
void curve_extend(struct curve *curve, double seconds, double cpu_seconds, double memory,
                  double highest);

/* The seconds that its whole points cover. */
double curve_whole_seconds(const struct curve *curve);

/* Makes the last point, which covers less than a step, a whole one. */
void curve_close(struct curve *curve);

/* The whole points. The message points into the curve. */
Pb__Curve curve_describe(struct curve *curve);
