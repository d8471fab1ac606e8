/* Usage: lockstep STEPS
 *
 * An MPI program whose ranks each compute for 100 ms of CPU time in a step, and then meet. */
#include <err.h>
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { STEP_TICKS = CLOCKS_PER_SEC / 10 };

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: lockstep STEPS");
    MPI_Init(NULL, NULL);
    for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
        long turns = 0;

        for (clock_t end = clock() + STEP_TICKS; clock() < end;)
            turns++;
        MPI_Allreduce(MPI_IN_PLACE, &turns, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
