/* Preloaded, it puts a program's time of day an hour ahead. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SKEW_SECONDS = 3600 };

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);

    if (result == 0 && clock == CLOCK_REALTIME)
        time->tv_sec += SKEW_SECONDS;
    return result;
}
