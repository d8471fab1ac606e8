/* The time of day for decisions that cannot be undone, such as deleting what is old.
 *
 * It follows the wall clock. When that jumps far in either direction, this clock continues by the
 * monotonic clock, and accepts the new time only once it has lasted an hour. It reads no clock
 * itself. */
#pragma once

enum {
    TRUSTED_CLOCK_LARGE_STEP = 60,  /* seconds; a smaller one is taken at once */
    TRUSTED_CLOCK_PROBATION = 3600, /* seconds that a large one must last */
};

/* An offset is a time of day less the monotonic time. */
struct trusted_clock {
    double offset;      /* the one that is trusted */
    double wall_offset; /* at the last reading */
    double stepped;     /* monotonic: when the wall clock last took a large step */
};

/* `latest` is the latest trusted time that an earlier run stored, or 0. A start long after it, or
 * long before, is a large step too. */
void trusted_clock_start(struct trusted_clock *clock, double latest, double wall, double monotonic);

/* Returns `wall` itself, unless that is in doubt. */
double trusted_clock_read(struct trusted_clock *clock, double wall, double monotonic);
