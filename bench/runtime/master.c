/* Usage: master TASKS BATCH
 *
 * A plain MPI master and worker, with 16 messages of BATCH tasks in flight. A task returns its 8
 * bytes of input. Prints the tasks a second. */
#include <err.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

enum { IN_FLIGHT = 16, MOST_BATCH = 64 };

static void serve(int64_t messages, int batch)
{
    int64_t tasks[MOST_BATCH];

    while (messages-- > 0) {
        MPI_Recv(tasks, batch, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(tasks, batch, MPI_INT64_T, 0, 0, MPI_COMM_WORLD);
    }
}

static void lead(int64_t messages, int batch)
{
    int64_t tasks[MOST_BATCH], sent = 0, last = 0, sum = 0;
    double start = clock_monotonic();

    for (int64_t answered = 0; answered < messages; answered++) {
        for (; sent < messages && sent < answered + IN_FLIGHT; sent++) {
            for (int i = 0; i < batch; i++)
                tasks[i] = ++last;
            MPI_Send(tasks, batch, MPI_INT64_T, 1, 0, MPI_COMM_WORLD);
        }
        MPI_Recv(tasks, batch, MPI_INT64_T, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < batch; i++)
            sum += tasks[i];
    }
    if (sum != last * (last + 1) / 2)
        errx(1, "the worker did not return every result");
    printf("%g\n", (double)last / (clock_monotonic() - start));
}

int main(int argc, char **argv)
{
    int rank, batch = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;

    if (batch < 1 || batch > MOST_BATCH)
        errx(2, "usage: master TASKS BATCH");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (rank == 0 ? lead : serve)(strtoll(argv[1], NULL, 10) / batch, batch);
    MPI_Finalize();
    return 0;
}
