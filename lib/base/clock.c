#include "base/clock.h"

#include <time.h>

/* Ten years, which libevent can add to the time without overflow. */
enum { LONGEST_SPAN = 10 * 365 * 86400 };

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_monotonic(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

double clock_uptime(void)
{
    return seconds_on(CLOCK_BOOTTIME);
}

double clock_wall(void)
{
    return seconds_on(CLOCK_REALTIME);
}

struct timeval clock_timeval(double seconds)
{
    if (!(seconds > 0))
        return (struct timeval){0};
    if (seconds > LONGEST_SPAN)
        return (struct timeval){.tv_sec = LONGEST_SPAN};

    time_t whole = (time_t)seconds;
    return (struct timeval){whole, (suseconds_t)((seconds - (double)whole) * 1e6)};
}
