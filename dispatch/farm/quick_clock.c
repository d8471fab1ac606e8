#include "farm/quick_clock.h"

#include "base/clock.h"

static const double QUICK_CALL_SECONDS = 1e-6;
enum { LONGEST_STRIDE = 32 };

double quick_clock_now(struct quick_clock *clock)
{
    struct timespec tick;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    if (++clock->calls < clock->stride && tick.tv_nsec == clock->tick.tv_nsec &&
        tick.tv_sec == clock->tick.tv_sec)
        return clock->reading;

    double now = clock_monotonic();
    unsigned longer = clock->calls < LONGEST_STRIDE / 2 ? 2 * clock->calls : LONGEST_STRIDE;
    unsigned stride = now - clock->reading < clock->calls * QUICK_CALL_SECONDS ? longer : 1;

    *clock = (struct quick_clock){now, tick, .stride = stride};
    return now;
}
