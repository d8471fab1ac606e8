#include "runtime/scenario.h"

#include <fcntl.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

void check_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: check failed: %s (errno: %s; last error: %s)\n", file, line, condition,
            strerror(errno), vagus_last_error());
    _exit(99);
}

int scenario_main(const struct scenario *const *tables, char **argv)
{
    for (; argv[1] && *tables; tables++)
        for (const struct scenario *scenario = *tables; scenario->name; scenario++)
            if (strcmp(scenario->name, argv[1]) == 0) {
                scenario->play(argv + 2);
                return 0;
            }
    fputs("no such scenario\n", stderr);
    return 2;
}

struct vagus_group *join_job(int fewest)
{
    struct vagus_group *world = vagus_init(0);

    CHECK(world && vagus_size(world) >= fewest);
    return world;
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size + 1);

    CHECK(memory);
    return memory;
}

uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed ^ *seed >> 32) * 0xd6e8feb86659fd93U >> 8 ^ *seed << 56;
}

double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void announce(const char *format, ...)
{
    va_list arguments;
    char *line;

    va_start(arguments, format);
    CHECK(vasprintf(&line, format, arguments) >= 0);
    va_end(arguments);
    fflush(stdout);
    dprintf(fileno(stdout), "%s\n",
            line); /* in one write, even where MPICH has stdout unbuffered */
    free(line);
}

void await_file(const char *path)
{
    for (double deadline = seconds_now() + 120; access(path, F_OK) < 0; usleep(5000))
        CHECK(seconds_now() < deadline);
}

void touch(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT, 0644);

    CHECK(file >= 0 && close(file) == 0);
}
