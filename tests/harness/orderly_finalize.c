/* Linked into the MPICH programs of tests and benchmarks, for an orderly MPI_Finalize.
 *
 * MPICH 4.0 over TCP can hang there, whatever launched it: a rank has its connections flushed,
 * which takes an answer, and then stops answering. A rank that was still inside an earlier call has
 * by then answered without asking. So the ranks first meet outside MPI, at a file. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int meet(MPI_Comm self, int key, void *value, void *unused)
{
    int size, own = getpid(), shared;
    char path[32];

    (void)self, (void)key, (void)value, (void)unused;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&own, &shared, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    snprintf(path, sizeof path, "finalizing-%d", shared);

    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (file < 0 || write(file, "", 1) != 1)
        MPI_Abort(MPI_COMM_WORLD, 1);
    while (lseek(file, 0, SEEK_END) < size)
        usleep(1000);
    close(file);
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF from the newest to the oldest, so the
 * meeting comes after the last words of a farm. */
int MPI_Init(int *argc, char ***argv)
{
    int key, status = PMPI_Init(argc, argv);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    return status;
}
