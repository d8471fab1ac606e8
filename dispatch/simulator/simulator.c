#include "simulator/simulator.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "policy/load.h"
#include "policy/ranking.h"

static const double NO_WORK = 1e-9;

/* Seconds. Monitoring runs before a job does, and repeats a value that has not changed. */
static const double HISTORY = 180;
static const double REPEAT = 2;

struct slot {
    struct policy_run *run; /* NULL while it is free */
    size_t node;
    double started, work, work_left;
    struct slot *twin; /* the other copy of its task */
};

struct machine {
    struct slot *slots;
    unsigned busy;
    size_t turns;
    double speed;
    double foreign;
    struct load_history reported;
    double time; /* up to which its slots' work is counted */
};

struct simulator {
    const struct world *world;
    const struct simulation *settings;
    struct policy *policy;
    struct machine *machines;
    struct slot *slots;
    struct ranking agenda; /* machines, by their next event */
    double *due;
    double now;
    size_t started, finished;
};

static double rate_of(const struct simulator *simulator, const struct machine *machine)
{
    return machine->speed * fmin(1, simulator->world->cores / (machine->foreign + machine->busy));
}

static void catch_up(struct simulator *simulator, size_t node)
{
    struct machine *machine = &simulator->machines[node];
    double work = (simulator->now - machine->time) * rate_of(simulator, machine);

    for (unsigned i = 0; i < simulator->world->cores; i++)
        machine->slots[i].work_left -= work;
    machine->time = simulator->now;
}

/* Returns the new part of the foreign load that is reported at `time`. */
static double hear_metrics(struct simulator *simulator, size_t node, double time, double *next)
{
    double delay = simulator->settings->metrics_delay;
    double foreign = world_foreign(simulator->world, node, time - delay, next);
    double foreign_new = load_note(&simulator->machines[node].reported, foreign, time);

    *next += delay;
    if (foreign_new > 0.1)
        *next = fmin(*next, time + REPEAT);
    return foreign_new;
}

/* It will run nothing more, so its load need not be followed through a job's long tail. */
static bool is_retired(const struct simulator *simulator, const struct machine *machine)
{
    return machine->busy == 0 && simulator->started == simulator->world->tasks &&
           !simulator->settings->speculate;
}

/* After any change to a machine that has caught up: tells the policy, and plans the next event. */
static int report(struct simulator *simulator, size_t node)
{
    const struct world *world = simulator->world;
    struct machine *machine = &simulator->machines[node];
    double due, next_report;
    double foreign_new = hear_metrics(simulator, node, simulator->now, &next_report);

    machine->foreign = world_foreign(world, node, simulator->now, &due);
    due = is_retired(simulator, machine) ? INFINITY : fmin(due, next_report);
    for (unsigned i = 0; i < world->cores; i++)
        if (machine->slots[i].run)
            due = fmin(due,
                       simulator->now + machine->slots[i].work_left / rate_of(simulator, machine));
    simulator->due[node] = due;
    ranking_set(&simulator->agenda, node, -due, 0);

    return policy_set_node(simulator->policy, node,
                           &(struct policy_node){
                               .slots = world->cores,
                               .cores = world->cores,
                               .fresh = !simulator->settings->without_metrics,
                               .foreign_runnable = machine->reported.latest,
                               .foreign_new = foreign_new,
                               .speed = speed_value(&simulator->settings->speeds[node]),
                               .busy_cpus = machine->busy,
                               .allowed = true,
                               .room = world->cores - machine->busy,
                           });
}

/* A second copy has the first as its `twin`. */
static int start(struct simulator *simulator, const struct policy_pick *pick, struct slot *twin)
{
    struct machine *machine = &simulator->machines[pick->node];
    struct slot *slot = machine->slots;

    catch_up(simulator, pick->node);
    while (slot->run)
        slot++;
    *slot = (struct slot){
        .run = policy_start(simulator->policy, pick, slot, simulator->now),
        .node = pick->node,
        .started = simulator->now,
        .work =
            twin ? twin->work : world_task_seconds(simulator->world, pick->node, machine->turns++),
        .twin = twin,
    };
    if (!slot->run)
        return -1;
    if (twin)
        twin->twin = slot;
    else
        simulator->started++;
    slot->work_left = slot->work;
    machine->busy++;
    return report(simulator, pick->node);
}

static void vacate(struct simulator *simulator, struct slot *slot)
{
    slot->run = NULL;
    simulator->machines[slot->node].busy--;
    report(simulator, slot->node);
}

static void finish(struct simulator *simulator, struct slot *slot)
{
    policy_end(simulator->policy, slot->run, simulator->now - slot->started,
               slot->work / simulator->machines[slot->node].speed,
               &simulator->settings->speeds[slot->node]);
    vacate(simulator, slot);
    simulator->finished++;
    if (slot->twin) {
        catch_up(simulator, slot->twin->node);
        policy_lose(simulator->policy, slot->twin->run);
        vacate(simulator, slot->twin);
    }
}

static void visit(struct simulator *simulator, size_t node)
{
    struct slot *slots = simulator->machines[node].slots;

    catch_up(simulator, node);
    for (unsigned i = 0; i < simulator->world->cores; i++)
        if (slots[i].run && slots[i].work_left <= NO_WORK)
            finish(simulator, &slots[i]);
    report(simulator, node);
}

/* Starts all that the policy will. Returns when to ask again, or -1. */
static double dispatch(struct simulator *simulator)
{
    struct policy_demand demand = {.now = simulator->now};
    struct policy_pick pick = {.ask_again = INFINITY};

    while ((demand.left = simulator->world->tasks - simulator->started) > 0) {
        if (!policy_pick(simulator->policy, &demand, &pick))
            return pick.ask_again;
        if (start(simulator, &pick, NULL) < 0)
            return -1;
    }
    for (struct slot *slow; simulator->settings->speculate &&
                            (slow = policy_pick_straggler(simulator->policy, demand.now, &pick));)
        if (start(simulator, &pick, slow) < 0)
            return -1;
    return pick.ask_again;
}

static double run_job(struct simulator *simulator)
{
    const struct world *world = simulator->world;

    for (size_t node = 0; node < world->nodes; node++) {
        simulator->machines[node].slots = &simulator->slots[node * world->cores];
        simulator->machines[node].speed = world_speed(world, node);
        for (double time = -HISTORY; time < 0;)
            hear_metrics(simulator, node, time, &time);
        if (report(simulator, node) < 0)
            return -1;
    }
    while (simulator->finished < world->tasks) {
        double ask_again = dispatch(simulator);
        size_t node = ranking_best(&simulator->agenda, RANKING_NONE);

        if (ask_again < 0)
            return -1;
        if (simulator->started == simulator->finished) {
            errno = EDEADLK;
            return -1;
        }
        simulator->now = fmax(simulator->now, fmin(ask_again, simulator->due[node]));
        if (simulator->due[node] <= simulator->now)
            visit(simulator, node);
    }
    return simulator->now;
}

double simulate(const struct world *world, const struct simulation *simulation)
{
    struct simulator simulator = {
        .world = world,
        .settings = simulation,
        .policy = policy_create(&(struct policy_settings){.kind = simulation->policy}),
        .machines = calloc(world->nodes, sizeof(struct machine)),
        .slots = calloc(world->nodes * world->cores, sizeof(struct slot)),
        .due = calloc(world->nodes, sizeof(double)),
    };
    double seconds = -1;

    if (simulator.policy && simulator.machines && simulator.slots && simulator.due &&
        ranking_reserve(&simulator.agenda, world->nodes) == 0)
        seconds = run_job(&simulator);
    ranking_release(&simulator.agenda);
    policy_destroy(simulator.policy);
    free(simulator.machines);
    free(simulator.slots);
    free(simulator.due);
    return seconds;
}
