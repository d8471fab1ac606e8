/* The workers and their gmonds, together with the part of the dispatcher that hears them. */
#include <math.h>
#include <signal.h>
#include <stdio.h>

#include "dispatcher/state/settle.h"
#include "simulator/internal.h"

/* Seconds after which gmond repeats a value. Only a load that is still settling needs that here. */
static const double REPEAT = 2, SETTLED_THREADS = 0.1;

static struct node *node_at(const struct simulator *simulator, size_t node)
{
    return simulator->state->nodes.by_index.items[node];
}

static struct machine *caught_up(struct simulator *simulator, size_t node)
{
    struct machine *machine = &simulator->workers.items[node].machine;

    machine_catch_up(machine, simulator->state->now);
    return machine;
}

/* ---- Processes ---- */

static void report_started(struct simulator *simulator, const struct process *process)
{
    const struct attempt *attempt = attempts_find(simulator->state, process->attempt);

    if (attempt)
        attempt_emit(attempt, &(Pb__Started){MESSAGE(started),
                                             .age = simulator->state->now - process->since});
}

/* After any change to a machine that has caught up. */
static void carry_on(struct simulator *simulator, size_t node)
{
    struct made_up_worker *worker = &simulator->workers.items[node];

    for (const struct process *process; (process = machine_start_next(&worker->machine));)
        report_started(simulator, process);
    worker->due =
        fmin(machine_next_end(&worker->machine), fmin(worker->load_until, worker->report_at));
    ranking_set(&simulator->agenda, node, -worker->due, 0);
}

static void end_process(struct simulator *simulator, struct machine *machine,
                        struct process *process, enum task_outcome outcome)
{
    struct attempt *attempt = attempts_find(simulator->state, process->attempt);
    const struct behaviour *behaviour = &process->behaviour;
    Pb__Finished finished = {MESSAGE(finished), .outcome = outcome,
                             .code = outcome == TASK_EXITED ? behaviour->exit_code : SIGTERM,
                             .seconds = machine->time - process->since,
                             .cpu_seconds =
                                 process->done * behaviour->threads / machine->spec.speed};

    if (attempt && !process->running)
        settle_unstarted(attempt);
    else if (attempt && attempt_emit(attempt, &finished))
        settle_finished(attempt);
    machine_remove(machine, process);
}

/* ---- Load ---- */

static double foreign_at(const struct simulator *simulator, size_t node, double time, double *until)
{
    const struct simulator_settings *settings = &simulator->settings;

    *until = INFINITY;
    return settings->foreign ? settings->foreign(settings->context, node, time, until) : 0;
}

/* Returns when to report next. */
static double report_load(struct simulator *simulator, size_t index)
{
    struct node *node = node_at(simulator, index);
    double now = simulator->state->now, delay = simulator->settings.metrics_delay, until;
    double foreign = foreign_at(simulator, index, now - delay, &until);

    if (simulator->settings.without_metrics)
        return INFINITY;
    node_emit(node, &(Pb__Measured){MESSAGE(measured), .metric = METRIC_FOREIGN_RUNNABLE,
                                    .value = foreign});
    return fmin(until + delay,
                plan_view_of(node).foreign_new > SETTLED_THREADS ? now + REPEAT : INFINITY);
}

void worker_visit(struct simulator *simulator, size_t node)
{
    struct made_up_worker *worker = &simulator->workers.items[node];
    struct machine *machine = caught_up(simulator, node);

    for (size_t i = 0; i < machine->processes.count;) {
        struct process *process = &machine->processes.items[i];

        if (process_is_over(machine, process))
            end_process(simulator, machine, process,
                        process_is_done(process) ? TASK_EXITED : TASK_TIMED_OUT);
        else
            i++;
    }
    if (machine->time >= worker->load_until)
        machine->foreign_threads = foreign_at(simulator, node, machine->time, &worker->load_until);
    if (machine->time >= worker->report_at)
        worker->report_at = report_load(simulator, node);
    carry_on(simulator, node);
}

/* ---- Orders ---- */

static struct process process_for(const struct simulator *simulator, const struct attempt *attempt)
{
    struct process process = {.attempt = attempt->id,
                              .slots = attempt->slots,
                              .behaviour =
                                  simulator->settings.behave(simulator->settings.context, attempt),
                              .since = simulator->state->now,
                              .time_limit = job_time_limit(attempt->job)};

    if (process.behaviour.threads == 0)
        process.behaviour.threads = attempt->slots;
    return process;
}

void orders_note(struct simulator *simulator, const struct change *change)
{
    const struct attempt *attempt = change->attempt;
    unsigned kind = change->event->kind_case;
    struct order order;

    if (kind == PB__EVENT__KIND_BRIEFED)
        order = (struct order){ORDER_BRIEF, .job = change->job->id};
    else if (kind == PB__EVENT__KIND_ASSIGNED)
        order = (struct order){ORDER_START, .process = process_for(simulator, attempt)};
    else if ((kind == PB__EVENT__KIND_ABORT || kind == PB__EVENT__KIND_RECORD) && attempt &&
             attempt_holds_room(attempt))
        order = (struct order){ORDER_ABORT, .process.attempt = attempt->id};
    else
        return;
    order.node = change->node->index;
    state_check(simulator->state, array_push(&simulator->orders, order) == 0);
}

static void obey(struct simulator *simulator, struct order order)
{
    struct state *state = simulator->state;
    struct machine *machine = caught_up(simulator, order.node);
    struct process *process = machine_find(machine, order.process.attempt);

    if (order.kind == ORDER_BRIEF)
        state_emit(state, jobs_find(state, order.job), node_at(simulator, order.node), 0,
                   &(Pb__Prepared){MESSAGE(prepared)});
    else if (order.kind == ORDER_START)
        state_check(state, array_push(&machine->processes, order.process) == 0);
    else if (process)
        end_process(simulator, machine, process, TASK_CANCELLED);
    carry_on(simulator, order.node);
}

void orders_deliver(struct simulator *simulator)
{
    /* An answer may bring more orders. */
    for (size_t i = 0; i < simulator->orders.count; i++)
        if (simulator->workers.items[simulator->orders.items[i].node].alive)
            obey(simulator, simulator->orders.items[i]);
    simulator->orders.count = 0;
}

/* ---- Joining and leaving ---- */

static void square_attempts(struct simulator *simulator, struct node *node, bool is_new_worker)
{
    struct machine *machine = caught_up(simulator, node->index);

    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        struct process *process = machine_find(machine, attempt->id);

        following = attempt->next;
        if (process && process->running)
            report_started(simulator, process);
        if (process && (attempt->aborted || !process->running))
            end_process(simulator, machine, process, TASK_CANCELLED);
        else if (!process)
            settle_lost(attempt, is_new_worker && !attempt->unconfirmed);
    }
    for (size_t i = machine->processes.count; i-- > 0;)
        if (!attempts_find(simulator->state, machine->processes.items[i].attempt))
            machine_remove(machine, &machine->processes.items[i]);
}

void worker_connect(struct simulator *simulator, size_t index)
{
    struct made_up_worker *worker = &simulator->workers.items[index];
    struct machine_spec *spec = &worker->machine.spec;
    Pb__NodeInfo info = {MESSAGE(node_info),          .instance = worker->instance,
                         .slots = spec->slots,        .cores = spec->cores,
                         .memory = spec->memory,      .n_resources = spec->resource != NULL,
                         .resources = &spec->resource};
    char name[NODE_NAME_SIZE];

    snprintf(name, sizeof name, "n%zu", index + 1);
    struct node *node = nodes_find_or_add(simulator->state, name, NULL);
    if (!state_check(simulator->state, node))
        return;

    bool is_new_worker = node->info->instance != worker->instance;
    node_emit(node, &(Pb__NodeJoined){MESSAGE(node_joined), .info = &info});
    square_attempts(simulator, node, is_new_worker);
    worker->load_until = worker->report_at = simulator->state->now;
    worker_visit(simulator, index);
}

int simulator_add_node(struct simulator *simulator, struct machine_spec spec)
{
    size_t node = simulator->workers.count;

    spec.cores = spec.cores > 0 ? spec.cores : spec.slots;
    spec.speed = spec.speed > 0 ? spec.speed : 1;
    if (ranking_reserve(&simulator->agenda, node + 1) < 0 ||
        array_push(&simulator->workers, (struct made_up_worker){.machine.spec = spec}) < 0)
        return -1;
    simulator_revive_node(simulator, node);
    return 0;
}

void simulator_crash_node(struct simulator *simulator, size_t node)
{
    struct made_up_worker *worker = &simulator->workers.items[node];

    if (!worker->alive)
        return;
    worker->alive = false;
    array_release(&worker->machine.processes);
    worker->machine = (struct machine){.spec = worker->machine.spec};
    ranking_remove(&simulator->agenda, node);
    node_emit(node_at(simulator, node),
              &(Pb__NodeGone){MESSAGE(node_gone), .presence = NODE_DROPPED, .why = "it crashed"});
}

void simulator_revive_node(struct simulator *simulator, size_t node)
{
    struct made_up_worker *worker = &simulator->workers.items[node];

    if (worker->alive)
        return;
    worker->alive = true;
    worker->instance++;
    worker_connect(simulator, node);
}
