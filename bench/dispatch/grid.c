/* Simulates adaptive and pull on one kind of cluster, under each load and count of tasks. Prints a
 * line for each: the load, the tasks per slot, and the mean seconds of adaptive, of pull, and of
 * the best schedule, which is 0 unless the tasks are equal and there is no load. Usage: grid NODES
 * MOST_TASKS_PER_SLOT SEEDS SPEEDS SPREAD */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "simulator/world.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { CORES = 4, EARLIER_TASKS_PER_SLOT = 10 };

struct hardware {
    const char *name;
    enum world_speeds speeds;
    bool measured; /* by an earlier job */
};

/* Even nodes are measured too, so that the errors of measuring count against adaptive. */
static const struct hardware hardware[] = {
    {"even", SPEEDS_EVEN, true},
    {"stepped", SPEEDS_STEPPED, true},
    {"scattered", SPEEDS_SCATTERED, true},
    {"unmeasured", SPEEDS_SCATTERED, false},
};
static const char *const load_names[] = {"none", "lasting", "arriving", "bursts"};
static const double tasks_per_slot[] = {0.375, 1, 1.5, 3, 30};

struct cell {
    double adaptive, pull, best; /* summed seconds */
};

static double simulate_or_exit(const struct world *world, enum policy_kind policy,
                               struct speed *speeds)
{
    double seconds = simulate(
        world, &(struct simulation){.policy = policy, .metrics_delay = 2, .speeds = speeds});

    if (seconds < 0) {
        fprintf(stderr, "grid: %s\n", strerror(errno));
        exit(1);
    }
    return seconds;
}

/* The least time in which the slots together finish all tasks, by bisection. */
static double best_seconds(const struct world *world)
{
    double enough = 4 * world->task_seconds * (double)world->tasks, too_short = 0;

    while (enough - too_short > 1e-4) {
        double seconds = (enough + too_short) / 2, done = 0;

        for (size_t node = 0; node < world->nodes; node++)
            done += CORES * floor(seconds * world_speed(world, node) / world->task_seconds);
        *(done >= world->tasks ? &enough : &too_short) = seconds;
    }
    return enough;
}

static void measure_speeds(struct world world, const struct hardware *nodes, struct speed *measured)
{
    memset(measured, 0, world.nodes * sizeof *measured);
    world.job = 1;
    world.tasks = EARLIER_TASKS_PER_SLOT * world.nodes * CORES;
    if (nodes->measured)
        simulate_or_exit(&world, POLICY_ADAPTIVE, measured);
}

static void print_cells(struct world world, const struct hardware *nodes, double most_per_slot,
                        uint64_t seeds, struct speed *measured, struct speed *scratch)
{
    struct cell cells[COUNT(load_names)][COUNT(tasks_per_slot)] = {0};
    size_t counts = 0;

    while (counts < COUNT(tasks_per_slot) && tasks_per_slot[counts] <= most_per_slot)
        counts++;
    world.speeds = nodes->speeds;
    for (world.seed = 1; world.seed <= seeds; world.seed++) {
        world.load = LOAD_NONE;
        measure_speeds(world, nodes, measured);
        for (; world.load < COUNT(load_names); world.load++) {
            for (size_t i = 0; i < counts; i++) {
                world.tasks = (size_t)(tasks_per_slot[i] * world.nodes * CORES);
                memcpy(scratch, measured, world.nodes * sizeof *scratch);
                cells[world.load][i].adaptive += simulate_or_exit(&world, POLICY_ADAPTIVE, scratch);
                cells[world.load][i].pull += simulate_or_exit(&world, POLICY_PULL, scratch);
                if (world.load == LOAD_NONE && world.spread == 0)
                    cells[world.load][i].best += best_seconds(&world);
            }
        }
    }
    for (size_t load = 0; load < COUNT(load_names); load++)
        for (size_t i = 0; i < counts; i++)
            printf("%s %g %.3f %.3f %.3f\n", load_names[load], tasks_per_slot[i],
                   cells[load][i].adaptive / seeds, cells[load][i].pull / seeds,
                   cells[load][i].best / seeds);
}

static const struct hardware *find_hardware(const char *name)
{
    for (size_t i = 0; i < COUNT(hardware); i++)
        if (strcmp(hardware[i].name, name) == 0)
            return &hardware[i];
    return NULL;
}

int main(int argc, char **argv)
{
    struct world world = {.cores = CORES, .task_seconds = 10};
    long long nodes, seeds;
    double most_per_slot;

    if (argc != 6 || parse_integer(argv[1], 1, 1000000, &nodes, NULL) < 0 ||
        parse_real(argv[2], &most_per_slot, NULL) < 0 ||
        parse_integer(argv[3], 1, 1000000, &seeds, NULL) < 0 || !find_hardware(argv[4]) ||
        parse_real(argv[5], &world.spread, NULL) < 0) {
        fputs("Usage: grid NODES MOST_TASKS_PER_SLOT SEEDS even|stepped|scattered|unmeasured "
              "SPREAD\n",
              stderr);
        return 2;
    }

    struct speed *speeds = calloc(2 * (size_t)nodes, sizeof *speeds);
    if (!speeds)
        return 1;
    world.nodes = (size_t)nodes;
    print_cells(world, find_hardware(argv[4]), most_per_slot, seeds, speeds, speeds + nodes);
    free(speeds);
    return 0;
}
