#include "history/resample.h"

#include <math.h>
#include <sys/param.h>

struct timing timing_fit(struct span span, int64_t finest, unsigned points)
{
    const int64_t step = roundup(howmany(span.end - span.start, (int64_t)points), finest);
    const int64_t start = span.start / step * step;

    return (struct timing){start, step, (size_t)howmany(span.end - start, step)};
}

int64_t timing_end_of(struct timing timing, size_t place)
{
    return timing.start + (int64_t)(place + 1) * timing.step;
}

static double reduce(struct timing from, const double *values, struct span span, bool maxima)
{
    /* Summing distances from the first value leaves a lone or constant one exact. */
    double first = NAN, greatest = -INFINITY, distances = 0;
    int64_t known_seconds = 0;

    if (!from.count)
        return NAN;
    for (size_t i = (size_t)(MAX(span.start - from.start, 0) / from.step); i < from.count; i++) {
        const int64_t end = timing_end_of(from, i);
        const int64_t seconds = MIN(end, span.end) - MAX(end - from.step, span.start);

        if (seconds <= 0)
            break;
        if (!isfinite(values[i]))
            continue;
        if (!known_seconds)
            first = values[i];
        known_seconds += seconds;
        distances += (values[i] - first) * (double)seconds;
        greatest = MAX(greatest, values[i]);
    }
    if (!known_seconds)
        return NAN;
    return maxima ? greatest : first + distances / (double)known_seconds;
}

void resample(struct timing from, const double *values, struct timing to, double *out, bool maxima)
{
    for (size_t i = 0; i < to.count; i++) {
        const int64_t end = timing_end_of(to, i);

        out[i] = reduce(from, values, (struct span){end - to.step, end}, maxima);
    }
}
