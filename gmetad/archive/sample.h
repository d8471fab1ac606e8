/* What the archive stores. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* These numbers are in the journal. */
enum series_kind {
    SERIES_GAUGE = 0,
    SERIES_COUNTER = 1, /* a total that only grows; the archive keeps its rate */
    SERIES_DERIVE = 2,  /* a total that may also fall */
    SERIES_SUMMARY = 3, /* a sum of gauges or of rates, with the number of hosts in it */
};

/* A gauge or a sum covers the time since the sample before it. NaN is unknown. */
struct sample {
    double value;
    uint32_t time;
    uint32_t hosts; /* of a summary */
};

/* Samples of one series, in rising order of time. */
struct samples {
    const char *path; /* of its file, below the archive's root */
    enum series_kind kind;
    uint32_t step;
    const struct sample *items;
    size_t count;
};

/* The start of the period that a gauge's sample covers. After a silence too long to be a late poll,
 * it covers just one step, and the rest stays a gap. */
static inline int64_t sample_covers_from(int64_t previous, int64_t time, int64_t step)
{
    return time - previous > 3 * step ? time - step : previous;
}
