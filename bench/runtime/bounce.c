/* Usage: bounce SIZE TRIPS PAUSE [WORD...]
 *
 * Rank 0 sends SIZE bytes, and rank 1 sends them back. Prints the seconds that one way takes, and
 * the part of a core that rank 1 then uses while it waits PAUSE seconds for a last message. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "runtime/transport.h"

/* Rank 1 counts the trips in the message, which shows that they were made. */
static double bounce(int rank, uint64_t *message, size_t size, long trips)
{
    double start = clock_monotonic();

    memset(message, 0, size);
    for (long trip = 0; trip < trips; trip++) {
        if (rank == 0)
            transport_send(message, size);
        transport_receive(message, size);
        if (rank == 1) {
            message[size / sizeof *message - 1]++;
            transport_send(message, size);
        }
    }
    if (message[size / sizeof *message - 1] != (uint64_t)trips)
        errx(1, "a message was lost");
    return (clock_monotonic() - start) / (double)trips / 2;
}

static double use_while_waiting(int rank, unsigned pause)
{
    double start = clock_monotonic(), use = 0;
    clock_t used = clock();

    if (rank == 0) {
        sleep(pause);
        transport_send(&use, sizeof use);
        transport_receive(&use, sizeof use);
    } else {
        transport_receive(&use, sizeof use);
        use = (double)(clock() - used) / CLOCKS_PER_SEC / (clock_monotonic() - start);
        transport_send(&use, sizeof use);
    }
    return use;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: bounce SIZE TRIPS PAUSE [WORD...]");

    size_t size = strtoul(argv[1], NULL, 10);
    long trips = strtol(argv[2], NULL, 10);
    uint64_t *message = malloc(size);
    if (!message)
        err(1, "no room for the message");

    int rank = transport_open(argv + 4);
    bounce(rank, message, size, trips / 4);

    double seconds = bounce(rank, message, size, trips);
    double use = use_while_waiting(rank, strtoul(argv[3], NULL, 10));
    if (rank == 0)
        printf("%g %g\n", seconds, use);
    transport_close();
    free(message);
    return 0;
}
