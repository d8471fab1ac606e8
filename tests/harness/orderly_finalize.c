/* Linked into the MPICH programs of tests and benchmarks, in place of MPI_Finalize.
 *
 * MPICH 4.0 over TCP can hang there, whatever launched it: a rank has its connections flushed,
 * which takes an answer, and then stops answering. A rank that was still inside an earlier call has
 * by then answered without asking. So the ranks first meet outside MPI, at a file. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int MPI_Finalize(void)
{
    int size, own = getpid(), shared;
    char path[32];

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&own, &shared, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    snprintf(path, sizeof path, "finalizing-%d", shared);

    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (file < 0 || write(file, "", 1) != 1)
        MPI_Abort(MPI_COMM_WORLD, 1);
    while (lseek(file, 0, SEEK_END) < size)
        usleep(1000);
    close(file);
    return PMPI_Finalize();
}
