/* The clock, the dispatcher's turns, and its journal. */
#include <errno.h>
#include <float.h>
#include <math.h>

#include "simulator/internal.h"

/* The time of day at 0 on the clock. */
static const double EPOCH = 1e9;

/* Longer than the plan keeps a job off a node. */
static const double DEADLOCK_SECONDS = 2 * 3600;

static void on_change(void *context, const struct change *change)
{
    struct simulator *simulator = context;
    struct state *state = simulator->state;

    simulator->plan_at = state->now;
    if (change->attempt || change->event->kind_case == PB__EVENT__KIND_SUBMITTED)
        simulator->last_busy = state->now;
    if (simulator->settings.keeps_journal && change->event->kind_case < PB__EVENT__KIND_RESTARTED) {
        Pb__Event *copy = message_clone(change->event);
        if (!state_check(state, copy && array_push(&simulator->journal, copy) == 0))
            message_free(copy);
    }
    orders_note(simulator, change);
    history_note(simulator, change);
    if (simulator->settings.changed)
        simulator->settings.changed(simulator->settings.context, change);
}

static int start_dispatcher(struct simulator *simulator, double now)
{
    struct plan_settings planning = {.sweep_seconds = simulator->settings.sweep_seconds,
                                     .without_samples = true};
    struct state *state = simulator->state = state_create(simulator->settings.half_life);

    if (!state)
        return -1;
    ARRAY_EACH (event, &simulator->journal)
        state_apply(state, *event);
    state_advance(state, now, EPOCH + now);
    if (!(simulator->plan = plan_create(state, &planning)) ||
        state_subscribe(state, on_change, simulator) < 0)
        return -1;
    state_emit(state, NULL, NULL, 0, &(Pb__Restarted){MESSAGE(restarted)});
    return 0;
}

static void stop_dispatcher(struct simulator *simulator)
{
    plan_destroy(simulator->plan);
    state_destroy(simulator->state);
    simulator->plan = NULL;
    simulator->state = NULL;
}

struct simulator *simulator_create(const struct simulator_settings *settings)
{
    struct simulator *simulator = malloc(sizeof *simulator);

    if (!simulator)
        return NULL;
    *simulator = (struct simulator){.settings = *settings};
    if (settings->sweep_seconds == 0)
        simulator->settings.sweep_seconds = PLAN_USUAL_SWEEP_SECONDS;
    if (settings->half_life == 0)
        simulator->settings.half_life = USUAL_HALF_LIFE_SECONDS;
    if (start_dispatcher(simulator, 0) == 0)
        return simulator;
    simulator_destroy(simulator);
    return NULL;
}

void simulator_destroy(struct simulator *simulator)
{
    if (!simulator)
        return;
    stop_dispatcher(simulator);
    ARRAY_EACH (worker, &simulator->workers)
        array_release(&worker->machine.processes);
    ARRAY_EACH (event, &simulator->journal)
        message_free(*event);
    array_release(&simulator->workers);
    ranking_release(&simulator->agenda);
    array_release(&simulator->orders);
    array_release(&simulator->history);
    array_release(&simulator->ended);
    array_release(&simulator->journal);
    free(simulator);
}

struct state *simulator_state(const struct simulator *simulator)
{
    return simulator->state;
}

struct plan *simulator_plan(const struct simulator *simulator)
{
    return simulator->plan;
}

const Pb__Event *simulator_journal(const struct simulator *simulator, size_t index)
{
    return index < simulator->journal.count ? simulator->journal.items[index] : NULL;
}

int simulator_restart(struct simulator *simulator)
{
    double now = simulator->state->now;

    simulator->orders.count = 0;
    stop_dispatcher(simulator);
    if (start_dispatcher(simulator, now) < 0)
        return -1;
    for (size_t node = 0; node < simulator->workers.count; node++)
        if (simulator->workers.items[node].alive)
            worker_connect(simulator, node);
    return 0;
}

/* ---- Time ---- */

static void take_turn(struct simulator *simulator)
{
    simulator->plan_at = plan_run(simulator->plan);
    orders_deliver(simulator);
    history_take_ended(simulator);
    if (simulator->plan_at > simulator->state->now && simulator->settings.rested)
        simulator->settings.rested(simulator->settings.context);
}

/* False if nothing is due by `limit`. The plan hears of each worker's news before the next's. */
static bool step(struct simulator *simulator, double limit)
{
    size_t node = ranking_best(&simulator->agenda, RANKING_NONE);
    double worker_at = node == RANKING_NONE ? INFINITY : simulator->workers.items[node].due;
    double time = fmin(worker_at, simulator->plan_at);

    if (time > limit || simulator->state->out_of_memory)
        return false;
    state_advance(simulator->state, time, EPOCH + time);
    if (simulator->plan_at <= worker_at)
        take_turn(simulator);
    else
        worker_visit(simulator, node);
    return true;
}

static int fail(int cause)
{
    errno = cause;
    return -1;
}

int simulator_run_until(struct simulator *simulator, double time)
{
    while (step(simulator, time))
        continue;
    state_advance(simulator->state, time, EPOCH + time);
    return simulator->state->out_of_memory ? fail(ENOMEM) : 0;
}

int simulator_finish(struct simulator *simulator)
{
    const struct state *state = simulator->state;

    while (simulator->unfinished > 0)
        if (!step(simulator, state->attempts ? DBL_MAX : simulator->last_busy + DEADLOCK_SECONDS))
            return fail(state->out_of_memory ? ENOMEM : EDEADLK);
    return 0;
}
