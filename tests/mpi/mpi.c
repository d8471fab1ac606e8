/* An MPI program for `vagus mpirun` to run. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "runtime/scenario.h"
#include "vagus/mpi.h"

enum { MOST = 16 };

static int rank, size;

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "-";
}

static int sum_of_ranks(void)
{
    int sum = 0;

    CHECK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS);
    return sum;
}

static void play_hello(char **arguments)
{
    char host[64] = "";

    gethostname(host, sizeof host - 1);
    announce("%d of %d: sum %d, node %s, host %s, task %s, gpu %s, word %s, argument %s", rank,
             size, sum_of_ranks(), variable("VAGUS_NODE"), host, variable("VAGUS_TASK"),
             variable("CUDA_VISIBLE_DEVICES"), variable("WORD"), arguments[0] ? arguments[0] : "-");
}

static void play_read(char **arguments)
{
    char line[64] = "nothing";

    (void)arguments;
    if (fgets(line, sizeof line, stdin))
        line[strcspn(line, "\n")] = '\0';
    announce("%d read %s", rank, line);
    sum_of_ranks();
}

/* Until the file "go" is there. */
static void play_wait(char **arguments)
{
    (void)arguments;
    sum_of_ranks();
    announce("%d waits on %s as %d", rank, variable("VAGUS_NODE"), getpid());
    await_file("go");
    announce("%d ends on %s with %d", rank, variable("VAGUS_NODE"), sum_of_ranks());
}

/* The same, but it keeps a core busy. */
static void play_spin(char **arguments)
{
    (void)arguments;
    sum_of_ranks();
    announce("%d spins on %s", rank, variable("VAGUS_NODE"));
    for (double deadline = seconds_now() + 120; access("go", F_OK) < 0;)
        CHECK(seconds_now() < deadline);
    sum_of_ranks();
}

/* FROM TO TEXT: one rank sends the other 4 MiB of the text, and gets it back. */
static void play_echo(char **arguments)
{
    static char sent[4 << 20], got[sizeof sent];
    int from = (int)strtol(arguments[0], NULL, 10), to = (int)strtol(arguments[1], NULL, 10);
    size_t length = strlen(arguments[2]);

    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)(arguments[2][i % length] ^ ' '); /* unlike the text in a command line */
    if (rank == from)
        MPI_Send(sent, sizeof sent, MPI_CHAR, to, 0, MPI_COMM_WORLD);
    if (rank == from || rank == to) {
        MPI_Recv(got, sizeof got, MPI_CHAR, from + to - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(memcmp(sent, got, sizeof sent) == 0);
    }
    if (rank == to)
        MPI_Send(got, sizeof got, MPI_CHAR, from, 0, MPI_COMM_WORLD);
    announce("%d on %s: sum %d", rank, variable("VAGUS_NODE"), sum_of_ranks());
}

/* CODE: the last rank aborts with it, or dies of signal -CODE. */
static void play_fail(char **arguments)
{
    int code = (int)strtol(arguments[0], NULL, 10);

    sum_of_ranks();
    if (rank == size - 1 && code < 0)
        raise(-code);
    if (rank == size - 1)
        MPI_Abort(MPI_COMM_WORLD, code);
    sum_of_ranks();
}

static void play_counts(char **arguments)
{
    int counts[MOST], displacements[MOST], items[600], part[600];

    (void)arguments;
    CHECK_FAILS(vagus_mpi_weighted_counts(MPI_COMM_NULL, 1, counts, NULL), EINVAL);
    CHECK_FAILS(vagus_mpi_weighted_counts(MPI_COMM_WORLD, -1, counts, NULL), EINVAL);
    CHECK_SAYS("negative");
    CHECK(vagus_mpi_weighted_counts(MPI_COMM_WORLD, 600, counts, displacements) == 0);
    for (int i = 0; i < 600; i++)
        items[i] = i;
    MPI_Scatterv(items, counts, displacements, MPI_INT, part, counts[rank], MPI_INT, 0,
                 MPI_COMM_WORLD);
    CHECK(part[0] == displacements[rank] && displacements[size - 1] + counts[size - 1] == 600);
    announce("%s has %d", variable("VAGUS_NODE"), counts[rank]);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"hello", play_hello}, {"wait", play_wait},     {"spin", play_spin}, {"echo", play_echo},
        {"fail", play_fail},   {"counts", play_counts}, {"read", play_read}, {0}};

    CHECK(!vagus_mpi_farm_over(MPI_COMM_WORLD));
    CHECK_SAYS("between MPI_Init and MPI_Finalize");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int status = scenario_main((const struct scenario *[]){scenarios, NULL}, argv);
    MPI_Finalize();
    return status;
}
