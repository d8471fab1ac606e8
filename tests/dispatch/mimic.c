/* A task of a given shape. Usage: mimic SECONDS CORES BYTES [WORD...]
 *
 * With all the CPU that it wants it takes that long, keeps that many cores busy on average, and
 * grows to that much memory in the first fifth of its time. Under one core it computes and sleeps
 * by turns. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/parse.h"

static const double LONGEST_TURN = 0.05, GROWING_PART = 0.2;
enum { MOST_THREADS = 64 };

struct shape {
    double seconds, busy_part;
    uint64_t bytes;
};

static double cpu_seconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void *work(void *context)
{
    const struct shape *shape = context;
    char *memory =
        mmap(NULL, shape->bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int turns = (int)fmax(ceil(shape->seconds / LONGEST_TURN), 1);
    size_t touched = 0, page = (size_t)getpagesize();

    for (int turn = 1; turn <= turns && memory != MAP_FAILED; turn++) {
        double part = (double)turn / turns;

        for (; (double)touched < (double)shape->bytes * fmin(part / GROWING_PART, 1);
             touched += page)
            memory[touched] = 1;
        while (cpu_seconds() < part * shape->seconds * shape->busy_part)
            continue;
        if (shape->busy_part < 1)
            usleep((useconds_t)(1e6 * (1 - shape->busy_part) * shape->seconds / turns));
    }
    return memory == MAP_FAILED ? NULL : context;
}

int main(int count, char **words)
{
    struct shape shape;
    double cores;

    if (count < 4 || parse_real(words[1], &shape.seconds, NULL) < 0 ||
        parse_real(words[2], &cores, NULL) < 0 || cores > MOST_THREADS ||
        parse_size(words[3], &shape.bytes, NULL) < 0) {
        fputs("Usage: mimic SECONDS CORES BYTES [WORD...]\n", stderr);
        return 2;
    }

    int threads = (int)fmax(ceil(cores), 1);
    pthread_t others[MOST_THREADS];
    shape.busy_part = cores / threads;
    shape.bytes /= (unsigned)threads;
    for (int i = 1; i < threads; i++)
        if (pthread_create(&others[i], NULL, work, &shape) != 0)
            return 1;

    int status = !work(&shape);
    for (int i = 1; i < threads; i++)
        pthread_join(others[i], NULL);
    return status;
}
