/* vagus-mpi-seat: how `vagus mpirun` runs an MPI's own launcher without ssh.
 *
 * Each task of the job is a *seat*, and the seats talk through the embedded runtime. Seat 0 runs
 * the launcher, and gives it this same program twice over, as a *stub*:
 *
 *   in place of rsh         it has seat 0 pass the command on to a seat of that host
 *   in place of each rank   it has that rank's seat start the real program, in its environment
 *
 * So a rank is the child of its own task, with that task's limits, resources, output and signals.
 * A stub waits for what it asked for, and ends in the same way. */
#include <string.h>

#include "base/log.h"
#include "mpi/seat/seat.h"
#include "mpi/seat/stub.h"

int main(int argc, char **argv)
{
    log_open("vagus");
    if (argc > 2 && strcmp(argv[1], "--seat") == 0)
        return seat_run(argv + 2);
    if (argc == 2 && strcmp(argv[1], "--rank") == 0)
        return stub_start_rank();
    return stub_start_agent(argv + 1);
}
