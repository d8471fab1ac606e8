/* Usage: empty TASKS OPEN
 *
 * A farm whose tasks return their 8 bytes of input. They are submitted one by one, and every result
 * is taken: one for each further task once OPEN are outstanding, and the rest at the end. Prints
 * the tasks a second. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "vagus/dispatch.h"

#ifdef OVER_MPI
#include "vagus/mpi.h"
#endif

static void check(int64_t status)
{
    if (status < 0)
        errx(1, "%s", vagus_last_error());
}

static int echo(struct vagus_task *task, const void *input, size_t size, void *context)
{
    (void)context;
    return vagus_task_reply(task, input, size);
}

/* Returns the output of the next result, or 0 if the worker did not run that task. */
static int64_t take_result(struct vagus_farm *farm)
{
    const struct vagus_result *result;

    check(vagus_farm_next(farm, VAGUS_FOREVER, &result));
    return result && result->rank == 1 ? *(const int64_t *)result->output : 0;
}

static void lead(struct vagus_farm *farm, int64_t tasks, int64_t most_open)
{
    double start = clock_monotonic();
    int64_t sum = 0, taken = 0;

    for (int64_t task = 1; task <= tasks; task++) {
        check(vagus_farm_submit(farm, "echo", &task, sizeof task));
        for (; task - taken > most_open; taken++)
            sum += take_result(farm);
    }
    for (; taken < tasks; taken++)
        sum += take_result(farm);
    if (sum != tasks * (tasks + 1) / 2)
        errx(1, "the worker did not return every result");
    printf("%g\n", (double)tasks / (clock_monotonic() - start));
}

/* A farm over a group does not grow, so it has one worker, as its peers do. */
int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: empty TASKS OPEN");
#ifdef OVER_MPI
    MPI_Init(NULL, NULL);

    struct vagus_farm *farm = vagus_mpi_farm_over(MPI_COMM_WORLD);
#else
    struct vagus_group *world = vagus_init(0);
    struct vagus_farm *farm = world ? vagus_farm_over(world) : NULL;
#endif

    check(farm ? vagus_farm_register(farm, "echo", echo, NULL) : -1);

    int role = vagus_farm_start(farm);
    check(role);
    if (role == VAGUS_FARM_LEADER)
        lead(farm, strtoll(argv[1], NULL, 10), strtoll(argv[2], NULL, 10));
    vagus_farm_destroy(farm);
#ifdef OVER_MPI
    MPI_Finalize();
#else
    vagus_finalize(world);
#endif
    return 0;
}
