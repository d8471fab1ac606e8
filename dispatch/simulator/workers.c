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

static Pb__Use use_by(const struct simulator *simulator, const struct machine *machine,
                      const struct process *process)
{
    Pb__Use use = {MESSAGE(use), .basis = USE_CPU_ONLY,
                   .cpu_seconds = process_cpu_seconds(machine, process)};

    if (!simulator->settings.measures)
        return use;
    use.basis = USE_SAMPLED;
    use.wait_seconds = process->wait_seconds;
    use.peak_memory = (uint64_t)fmin(process_memory(process),
                                     (double)machine->spec.memory - machine->foreign_memory);
    use.peak_at = (float)(0.9 * (machine->time - process->since) *
                          fmin(process->behaviour.grows_for / process->done, 1));
    return use;
}

/* As in dispatch/worker/meter.c, for a task whose use is steady. */
static double seconds_to_next_report(double age)
{
    static const double EARLY_AGES[] = {0.1, 0.2, 0.35, 0.5, 0.75, 1}, LEAST_GAP = 0.05;

    for (size_t i = 0; i < sizeof EARLY_AGES / sizeof *EARLY_AGES; i++)
        if (age + LEAST_GAP < EARLY_AGES[i])
            return EARLY_AGES[i] - age;
    return age > 10 ? 2 : 1;
}

static void report_running(struct simulator *simulator, const struct machine *machine,
                           struct process *process)
{
    const struct attempt *attempt = attempts_find(simulator->state, process->attempt);
    Pb__Use use = use_by(simulator, machine, process);
    double age = fmax(machine->time - process->since, 0);

    process->report_at = machine->time + (machine->paused ? 1 : seconds_to_next_report(age));
    if (attempt)
        attempt_emit(attempt, &(Pb__Running){MESSAGE(running), .seconds = age, .use = &use,
                                             .memory = use.peak_memory});
}

static void reschedule(struct simulator *simulator, size_t node)
{
    struct made_up_worker *worker = &simulator->workers.items[node];

    worker->due =
        fmin(machine_share_out(&worker->machine), fmin(worker->load_until, worker->report_at));
    ranking_set(&simulator->agenda, node, -worker->due, 0);
}

static void share_server(struct simulator *simulator)
{
    double users = 0;

    ARRAY_EACH (worker, &simulator->workers)
        ARRAY_EACH (process, &worker->machine.processes)
            users += process->running && process->behaviour.uses_server;
    for (size_t node = 0; node < simulator->workers.count; node++) {
        caught_up(simulator, node)->server_delay =
            fmax(users / simulator->settings.server_capacity - 1, 0);
        if (simulator->workers.items[node].alive)
            reschedule(simulator, node);
    }
}

/* After any change to a machine that has caught up. */
static void carry_on(struct simulator *simulator, size_t node)
{
    struct machine *machine = &simulator->workers.items[node].machine;

    for (struct process *process; (process = machine_start_next(machine));) {
        if (simulator->settings.measures)
            process->report_at = machine->time + seconds_to_next_report(0);
        report_started(simulator, process);
    }
    if (simulator->settings.server_capacity > 0)
        share_server(simulator);
    else
        reschedule(simulator, node);
}

static void end_process(struct simulator *simulator, struct machine *machine,
                        struct process *process, enum task_outcome outcome)
{
    struct attempt *attempt = attempts_find(simulator->state, process->attempt);
    Pb__Use use = use_by(simulator, machine, process);
    Pb__Finished finished = {MESSAGE(finished), .outcome = outcome,
                             .code =
                                 outcome == TASK_EXITED ? process->behaviour.exit_code : SIGTERM,
                             .seconds = fmax(machine->time - process->since, 0), .use = &use};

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

static void report_memory(struct simulator *simulator, size_t index)
{
    const struct machine *machine = &simulator->workers.items[index].machine;
    struct node *node = node_at(simulator, index);

    node_emit(node, &(Pb__Measured){MESSAGE(measured), .metric = "node_mem_total",
                                    .value = (double)machine->spec.memory / 1024});
    node_emit(node, &(Pb__Measured){MESSAGE(measured), .metric = "node_mem_foreign",
                                    .value = machine->foreign_memory / 1024});
}

void simulator_set_foreign_memory(struct simulator *simulator, size_t node, double bytes)
{
    caught_up(simulator, node)->foreign_memory = bytes;
    if (!simulator->workers.items[node].alive)
        return;
    if (!simulator->settings.without_metrics)
        report_memory(simulator, node);
    carry_on(simulator, node);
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
    for (struct process *process; (process = machine_must_give_way(machine));)
        end_process(simulator, machine, process, TASK_GAVE_WAY);
    ARRAY_EACH (process, &machine->processes)
        if (machine->time >= process->report_at)
            report_running(simulator, machine, process);
    if (machine->time >= worker->load_until)
        machine->foreign_threads = foreign_at(simulator, node, machine->time, &worker->load_until);
    if (machine->time >= worker->report_at)
        worker->report_at = report_load(simulator, node);
    carry_on(simulator, node);
}

/* ---- Orders ---- */

static struct process process_for(const struct simulator *simulator, const struct attempt *attempt)
{
    struct process process = {
        .attempt = attempt->id,
        .slots = attempt->slots,
        .at_once = attempt->stage != ATTEMPT_SENT_AHEAD && attempt->node->resized_tasks > 0,
        .reruns = job_may_rerun(attempt->job),
        .requested_memory = attempt->job->terms.memory,
        .report_at = INFINITY,
        .behaviour = simulator->settings.behave(simulator->settings.context, attempt),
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
    else if (kind == PB__EVENT__KIND_EVICT)
        order = (struct order){ORDER_EVICT, .process.attempt = attempt->id};
    else if (kind == PB__EVENT__KIND_PAUSE)
        order = (struct order){.kind = ORDER_PAUSE};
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
    else if (order.kind == ORDER_PAUSE)
        machine->paused = node_at(simulator, order.node)->paused;
    else if (process)
        end_process(simulator, machine, process,
                    order.kind == ORDER_EVICT ? TASK_MOVED : TASK_CANCELLED);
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
        else if (process && attempt->evicted)
            end_process(simulator, machine, process, TASK_MOVED);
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
    Pb__NodeInfo info = {MESSAGE(node_info),           .instance = worker->instance,
                         .slots = spec->slots,         .cores = spec->cores,
                         .memory = spec->memory,       .n_resources = spec->resource != NULL,
                         .resources = &spec->resource, .yield_seconds = spec->yield_seconds};
    char name[NODE_NAME_SIZE];

    snprintf(name, sizeof name, "n%zu", index + 1);
    struct node *node = nodes_find_or_add(simulator->state, name, NULL);
    if (!state_check(simulator->state, node))
        return;

    bool is_new_worker = node->info->instance != worker->instance;
    node_emit(node, &(Pb__NodeJoined){MESSAGE(node_joined), .info = &info});
    square_attempts(simulator, node, is_new_worker);
    worker->machine.paused = node->paused;
    if (worker->machine.foreign_memory > 0 && !simulator->settings.without_metrics)
        report_memory(simulator, index);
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
    worker->machine = (struct machine){.spec = worker->machine.spec,
                                       .foreign_memory = worker->machine.foreign_memory};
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
