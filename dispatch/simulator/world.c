#include "simulator/world.h"

#include <math.h>

#include "simulator/draw.h"
#include "simulator/simulator.h"

enum subject { SPEED, LOADED, ARRIVAL, BURST_PHASE, BURST, LENGTH };

static const double BURST_SECONDS = 5;
static const double THREADS_PER_CORE = 3;

/* Monitoring runs for this many seconds before the job does. */
static const double HISTORY = 180;

static double draw(const struct world *world, enum subject subject, uint64_t item, uint64_t round)
{
    return draw_uniform(world->seed, subject, item, round);
}

double world_speed(const struct world *world, size_t node)
{
    if (world->speeds == SPEEDS_STEPPED)
        return 0.25 * (1 + (node + (size_t)(4 * draw(world, SPEED, node / 4, 0))) % 4);
    return world->speeds == SPEEDS_SCATTERED ? 0.25 + 0.75 * draw(world, SPEED, node, 0) : 1;
}

static bool is_loaded(const struct world *world, size_t node, double time, double *until)
{
    *until = INFINITY;
    if (world->load == LOAD_BURSTS) {
        double phase = draw(world, BURST_PHASE, node, 0);
        double round = floor(time / BURST_SECONDS + phase + 1e-9);

        *until = (round + 1 - phase) * BURST_SECONDS;
        return draw(world, BURST, node, (uint64_t)(int64_t)round) < 0.25;
    }
    if (world->load == LOAD_NONE || node % 4 != (size_t)(4 * draw(world, LOADED, node / 4, 0)))
        return false;

    double arrival = 2 * world->task_seconds * draw(world, ARRIVAL, node, 0);
    if (world->load == LOAD_LASTING || time + 1e-9 >= arrival)
        return true;
    *until = arrival;
    return false;
}

struct run {
    const struct world *world;
    const struct simulation *simulation;
    struct simulator *simulator;
    size_t *turns;   /* by node: the tasks that it has begun */
    double *lengths; /* by task; 0 until it begins */
    size_t begun;
};

/* A length belongs to a node's turn. No policy sees a length before it places the task, so this
 * leaves each policy's odds as they are, and gives all the same luck. */
static struct behaviour behave(void *context, const struct attempt *attempt)
{
    struct run *run = context;
    const struct world *world = run->world;
    double *length = &run->lengths[attempt->index];
    size_t node = attempt->node->index;

    if (*length == 0) {
        uint64_t turn = run->turns[node]++ * world->nodes + node;
        *length = world->task_seconds *
                  draw_log_normal(world->seed, LENGTH, turn, world->job, world->spread);
        run->begun++;
    }
    return (struct behaviour){.seconds = *length};
}

static double foreign(void *context, size_t node, double time, double *until)
{
    const struct run *run = context;
    bool loaded = is_loaded(run->world, node, time - HISTORY, until);

    *until += HISTORY;
    /* A node that will run nothing more need not be followed through a job's long tail. */
    if (run->begun == run->world->tasks && !run->simulation->speculate &&
        !simulator_state(run->simulator)->nodes.by_index.items[node]->attempts)
        *until = INFINITY;
    return loaded ? THREADS_PER_CORE * run->world->cores : 0;
}

static double run_job(struct run *run)
{
    const struct world *world = run->world;
    const struct state *state = simulator_state(run->simulator);
    struct speed *speeds = run->simulation->speeds;
    Pb__JobSpec spec = {.policy = policy_kind_name(run->simulation->policy),
                        .flags = run->simulation->speculate ? JOB_SPECULATE : 0};

    for (size_t node = 0; node < world->nodes; node++)
        if (simulator_add_node(run->simulator,
                               (struct machine_spec){.slots = world->cores,
                                                     .speed = world_speed(world, node)}) < 0)
            return -1;
    if (simulator_run_until(run->simulator, HISTORY) < 0)
        return -1;

    NODES_EACH (node, state)
        *plan_speed_of(node) = speeds[node->index];
    if (!simulator_submit(run->simulator, "user", spec, (uint32_t)world->tasks, NULL) ||
        simulator_finish(run->simulator) < 0)
        return -1;
    NODES_EACH (node, state)
        speeds[node->index] = *plan_speed_of(node);
    return state->now - HISTORY;
}

double simulate(const struct world *world, const struct simulation *simulation)
{
    struct run run = {.world = world,
                      .simulation = simulation,
                      .turns = calloc(world->nodes, sizeof *run.turns),
                      .lengths = calloc(world->tasks, sizeof *run.lengths)};

    run.simulator = simulator_create(
        &(struct simulator_settings){.metrics_delay = simulation->metrics_delay,
                                     .without_metrics = simulation->without_metrics,
                                     .behave = behave,
                                     .foreign = foreign,
                                     .context = &run});
    double seconds = run.simulator && run.turns && run.lengths ? run_job(&run) : -1;
    simulator_destroy(run.simulator);
    free(run.turns);
    free(run.lengths);
    return seconds;
}
