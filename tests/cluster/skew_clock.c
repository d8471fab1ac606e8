/* Preloaded, it puts a program's time of day an hour ahead, or as many seconds as $SKEW_FILE has
 * bytes at that moment. Likewise $SUSPEND_FILE says for how long the machine has been suspended. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SKEW_SECONDS = 3600 };

static time_t seconds_in(const char *variable, time_t otherwise)
{
    const char *path = getenv(variable);
    struct stat status;

    return path && stat(path, &status) == 0 ? status.st_size : otherwise;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);

    if (result == 0 && clock == CLOCK_REALTIME)
        time->tv_sec += seconds_in("SKEW_FILE", SKEW_SECONDS);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME))
        time->tv_sec += seconds_in("SUSPEND_FILE", 0);
    return result;
}
