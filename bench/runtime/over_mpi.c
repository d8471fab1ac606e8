#include <mpi.h>

#include "runtime/transport.h"

static int other;

int transport_open(char **words)
{
    int rank;

    (void)words;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    return rank;
}

void transport_close(void)
{
    MPI_Finalize();
}

void transport_send(const void *data, size_t size)
{
    MPI_Send(data, (int)size, MPI_BYTE, other, 0, MPI_COMM_WORLD);
}

void transport_receive(void *data, size_t size)
{
    MPI_Recv(data, (int)size, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void transport_sum(const double *input, double *sums, size_t count)
{
    MPI_Allreduce(input, sums, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}
