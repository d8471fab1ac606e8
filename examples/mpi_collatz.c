/* An MPI program that gives each rank as much as its node's load allows. It counts the steps that
 * each of many numbers takes to reach 1, by halving the even and tripling the odd, plus one.
 *
 *     cc mpi_collatz.c -o mpi_collatz $(pkg-config --cflags --libs vagus-openmpi)
 *     vagus mpirun ./mpi_collatz */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <vagus/mpi.h>

enum { NUMBERS = 100000 };

static int *allocate(int count)
{
    int *items = calloc(count + 1, sizeof *items);

    if (!items)
        err(1, "no room for %d numbers", count);
    return items;
}

static long long count_steps(const int *numbers, int count)
{
    long long steps = 0;

    for (int i = 0; i < count; i++)
        for (long long value = numbers[i]; value > 1; steps++)
            value = value % 2 ? 3 * value + 1 : value / 2;
    return steps;
}

int main(int argc, char **argv)
{
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int *counts = allocate(size), *displacements = allocate(size);
    if (vagus_mpi_weighted_counts(MPI_COMM_WORLD, NUMBERS, counts, displacements) < 0)
        errx(1, "%s", vagus_last_error());

    int *all = allocate(rank == 0 ? NUMBERS : 0), *own = allocate(counts[rank]);
    for (int i = 0; rank == 0 && i < NUMBERS; i++)
        all[i] = i + 1;
    MPI_Scatterv(all, counts, displacements, MPI_INT, own, counts[rank], MPI_INT, 0,
                 MPI_COMM_WORLD);

    long long own_steps = count_steps(own, counts[rank]), steps = 0;
    MPI_Reduce(&own_steps, &steps, 1, MPI_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);

    long long serial = rank == 0 ? count_steps(all, NUMBERS) : steps;
    for (int each = 0; rank == 0 && each < size; each++)
        printf("rank %d: %d numbers\n", each, counts[each]);
    if (rank == 0)
        printf("%lld steps, which %s the serial count\n", steps,
               steps == serial ? "matches" : "DIFFERS from");
    free(counts);
    free(displacements);
    free(all);
    free(own);
    MPI_Finalize();
    return steps == serial ? 0 : 1;
}
