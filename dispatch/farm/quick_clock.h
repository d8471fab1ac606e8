/* The monotonic clock, for a loop that asks the time at every task. Reading the real one takes as
 * long as a short task does, so while calls come in quick succession most get the last reading.
 *
 * That is then a few microseconds old. If the calls suddenly slow down, it is at worst one tick of
 * the kernel's coarse clock old, which is 1 to 10 ms. */
#pragma once

#include <time.h>

/* Start it zeroed. */
struct quick_clock {
    double reading;
    struct timespec tick; /* the coarse clock, at that reading */
    unsigned calls;       /* since then */
    unsigned stride;      /* calls for each reading */
};

double quick_clock_now(struct quick_clock *clock);
