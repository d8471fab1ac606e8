/* Usage: allreduce SIZE SECONDS
 *
 * All ranks sum SIZE bytes of doubles, again and again for about that long. Prints the seconds that
 * one allreduce takes. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "runtime/transport.h"

/* Each rank adds 1 to every item. Rank 0 adds this to the first, to tell all that time is up. */
static const double STOP = 0.5;

static double repeat(int rank, double *input, double *sums, size_t count, double seconds)
{
    double ranks, start, one = 1;
    long rounds = 0;

    transport_sum(&one, &ranks, 1);
    start = clock_monotonic();
    do {
        input[0] = rank == 0 && clock_monotonic() - start > seconds ? 1 + STOP : 1;
        sums[count - 1] = 0;
        transport_sum(input, sums, count);
        if (sums[count - 1] < ranks || sums[count - 1] > ranks + STOP)
            errx(1, "a sum is wrong");
        rounds++;
    } while (sums[0] == ranks);
    return (clock_monotonic() - start) / (double)rounds;
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) / sizeof(double) : 0;

    if (count == 0)
        errx(2, "usage: allreduce SIZE SECONDS");

    double seconds = strtod(argv[2], NULL);
    double *input = calloc(count, sizeof *input), *sums = calloc(count, sizeof *sums);
    if (!input || !sums)
        err(1, "no room for the items");
    for (size_t i = 0; i < count; i++)
        input[i] = 1;

    int rank = transport_open(argv + argc);
    repeat(rank, input, sums, count, seconds / 2);
    seconds = repeat(rank, input, sums, count, seconds);
    if (rank == 0)
        printf("%g\n", seconds);
    transport_close();
    free(input);
    free(sums);
    return 0;
}
