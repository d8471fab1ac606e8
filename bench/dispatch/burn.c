/* A task that uses a given amount of CPU time, its own start included. Usage: burn SECONDS */
#include <stdio.h>
#include <time.h>

#include "base/parse.h"

int main(int argc, char **argv)
{
    struct timespec used;
    double seconds;

    if (argc != 2 || parse_real(argv[1], &seconds, NULL) < 0) {
        fputs("Usage: burn SECONDS\n", stderr);
        return 2;
    }
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    while (used.tv_sec + used.tv_nsec / 1e9 < seconds);
    return 0;
}
