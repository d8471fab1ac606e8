/* Values at even steps, and moving them to coarser ones. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "history/span.h"

/* Value i covers the `step` seconds that end at start + (i + 1) * step. */
struct timing {
    int64_t start;
    int64_t step;
    size_t count;
};

/* Covers `span` in at most `points` + 1 steps, each a multiple of `finest`. Steps begin at
 * multiples of their length, so a chart that moves with the clock keeps its shape. */
struct timing timing_fit(struct span span, int64_t finest, unsigned points);

int64_t timing_end_of(struct timing timing, size_t place);

/* Each new value is the mean over time, or the greatest, of the known values that it overlaps, and
 * NaN if there are none. */
void resample(struct timing from, const double *values, struct timing to, double *out, bool maxima);
