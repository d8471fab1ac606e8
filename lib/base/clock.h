/* Time as seconds in a double. */
#pragma once

#include <sys/time.h>

/* For deadlines and durations: never steps. */
double clock_monotonic(void);

/* The same, but it also runs while the machine is suspended. */
double clock_uptime(void);

/* Since the epoch, for what people read and what is stored: may step either way. */
double clock_wall(void);

/* For libevent's timers. A negative span becomes zero, and an endless one some years. */
struct timeval clock_timeval(double seconds);
