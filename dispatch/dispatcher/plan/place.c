#include "dispatcher/plan/place.h"

#include <math.h>
#include <utlist.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/faults.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/order.h"

enum { MOST_DEFERRED = 4, SPECULATING_JOBS_PER_PASS = 16 };
static const double SOONEST_RETHINK = 0.001, RECHECK_SECONDS = 0.25;

/* A node that has just connected cannot have metrics yet. */
static const double METRICS_GRACE_SECONDS = 10;

struct policy_node plan_view_of(const struct node *node)
{
    const struct node_load *load = &node->load;
    bool knows_memory = !isnan(load->memory_available);

    return (struct policy_node){.slots = node->info->slots,
                                .cores = node->info->cores,
                                .fresh = node->fresh,
                                .usable_cores = load->usable_cores,
                                .foreign_runnable = load->foreign_runnable,
                                .foreign_new = node->plan ? node->plan->foreign_new : 0,
                                .memory_total = knows_memory ? load->memory_total : 0,
                                .memory_available = knows_memory ? load->memory_available : 0,
                                .memory_pressure = load->memory_pressure,
                                .link_speed = load->link_speed,
                                .link_bytes = load->link_bytes,
                                .speed = node->plan ? speed_value(&node->plan->speed) : 1,
                                .busy_cpus = fmin(node->used_slots, node->info->slots),
                                .allowed = node_takes_work(node)};
}

struct speed *plan_speed_of(const struct node *node)
{
    return &node->plan->speed;
}

static struct node *node_at(const struct job *job, size_t index)
{
    return job->state->nodes.by_index.items[index];
}

/* ---- Policies ---- */

/* The ranking is of all jobs with these needs. This is what holds for the one job. */
static bool accepts(void *context, size_t index)
{
    const struct job_turns *own = context;
    const struct node *node = node_at(own->job, index);

    return (!own->placing_suspect || node->suspects == 0) &&
           fit_count(own->job, node, FIT_NOW, NULL) > 0;
}

static struct policy *create_policy(struct job_turns *own)
{
    const struct job *job = own->job;
    struct policy **shared = &job->needs->plan->nodes;
    struct policy_settings settings = {.cpus = job->needs->slots, .network = job->needs->network};

    policy_kind_parse(job->terms.policy, &settings.kind);
    own->deals = policy_kind_deals(settings.kind);
    if (!own->deals && !*shared && !(*shared = policy_create(&settings)))
        return NULL;
    settings.accepts = accepts;
    settings.context = own;
    return policy_create_like(own->deals ? NULL : *shared, &settings);
}

static struct policy_node describe(struct job_turns *own, const struct node *node)
{
    const struct job *job = own->job;
    const struct choice *choice = needs_choice(job->needs, node->name);
    struct policy_node view = plan_view_of(node);

    /* A policy that deals must know all that keeps the job off a node, or it would deal there. */
    view.allowed = own->deals ? fit_count(job, node, FIT_ONCE_CLEAR, NULL) > 0
                              : fit_count_needs(job->needs, node, FIT_ONCE_CLEAR, 0) > 0;
    view.room = view.allowed ? fit_count_needs(job->needs, node, FIT_NOW, own->ahead_per_slot) : 0;
    view.fixed_weight = choice ? choice->weight : 0;
    if (own->deals && !view.allowed && faults_avoids(job, node))
        own->recheck_at = job->state->now + RECHECK_SECONDS;
    return view;
}

/* Makes the job's policy if it has none, and tells it of the nodes that have changed. */
static bool update_policy(struct job_turns *own)
{
    struct state *state = own->job->state;

    if (!own->policy && !state_check(state, (own->policy = create_policy(own)) != NULL))
        return false;
    if (own->recheck_at > 0 && (state->now > own->recheck_at || !own->job->attempts))
        own->recheck_at = own->seen_change = 0;

    uint64_t *seen = own->deals ? &own->seen_change : &own->job->needs->plan->seen_change;
    /* A policy takes a node as free from when it hears so. A new one hears in joining order. */
    for (struct node *node = *seen ? nodes_changed_since(state, *seen) : state->nodes.by_name; node;
         node = *seen ? node->next : node->hh.next) {
        struct policy_node view = describe(own, node);
        if (!state_check(state, policy_set_node(own->policy, node->index, &view) == 0))
            return false;
    }
    *seen = state->nodes.changes;
    return true;
}

void place_hear(const struct change *change)
{
    const Pb__Event *event = change->event;
    struct attempt *attempt = change->attempt;
    struct job_turns *own = attempt ? job_turns(change->job) : NULL;

    if (!own)
        return;
    if (event->kind_case == PB__EVENT__KIND_STARTED && !attempt->run &&
        attempt_holds_room(attempt) && job_is_movable(change->job) && update_policy(own)) {
        /* It is from before a restart. */
        struct policy_pick pick = {.node = change->node->index, .tasks = 1};
        attempt->run = policy_start(own->policy, &pick, attempt, attempt->since);
    } else if (event->kind_case == PB__EVENT__KIND_FINISHED &&
               task_succeeded(attempt->outcome, attempt->code)) {
        policy_end(own->policy, attempt->run, attempt->seconds, event->finished->cpu_seconds,
                   &change->node->plan->speed);
        attempt->run = NULL;
    } else if (event->kind_case == PB__EVENT__KIND_FINISHED ||
               event->kind_case == PB__EVENT__KIND_RECORD ||
               event->kind_case == PB__EVENT__KIND_DROPPED) {
        policy_lose(own->policy, attempt->run);
        attempt->run = NULL;
    }
}

double plan_seconds_left(const struct job *job)
{
    const struct job_turns *own = job_turns_if_any(job);

    if (job_has_ended(job))
        return 0;
    if (!own || !own->policy || job->input == INPUT_OPEN)
        return NAN;

    size_t left = job_is_stopped(job) ? 0 : tasks_waiting(&job->tasks);
    double seconds = policy_time_left(own->policy, left, job->state->now);
    return seconds < 0 ? NAN : seconds;
}

/* ---- Starting ---- */

static bool is_same(const struct load_sample *last, const Pb__LoadSample *sample)
{
    return last->weight == sample->weight && last->used == sample->used &&
           (last->foreign == sample->foreign || (isnan(last->foreign) && isnan(sample->foreign)));
}

void place_sample(struct job *job, const struct tally *tally)
{
    struct policy_node view = plan_view_of(tally->node);
    Pb__LoadSample sample = {MESSAGE(load_sample),
                             .weight = view.allowed ? (float)weight_live(&view) : 0,
                             .foreign = view.fresh ? (float)view.foreign_runnable : NAN,
                             .used = (float)view.busy_cpus, .slots = view.slots};

    if (tally->samples.count == 0 ||
        !is_same(&tally->samples.items[tally->samples.count - 1], &sample))
        state_emit(job->state, job, tally->node, 0, &sample);
}

struct attempt *place_at(struct job *job, struct node *node, const struct assignment *assignment)
{
    struct state *state = job->state;
    unsigned slots = assignment->without_slot ? 0 : job->needs->slots;
    uint64_t id = state->last_attempt + 1;
    struct policy_reason reason = assignment->reason;
    Pb__Placement placement = {MESSAGE(placement), .weight = reason.weight, .cause = reason.cause,
                               .blind = reason.blind};
    struct pack variables = {0};

    pack_raw(&variables, assignment->variables.bytes, assignment->variables.size);
    ARRAY_EACH (need, &job->needs->resources)
        if (slots > 0)
            resources_choose(resources_find(&node->resources, need->name), need->count, &variables);

    if (!tally_is_briefed(tallies_find(&job->tallies, node)))
        state_emit(state, job, node, 0, &(Pb__Briefed){MESSAGE(briefed)});
    if (state_check(state, !variables.failed))
        state_emit(
            state, job, node, id,
            &(Pb__Assigned){MESSAGE(assigned), .index = assignment->index, .slots = slots,
                            .ahead = slots > 0 && node->used_slots + slots > node->info->slots,
                            .variables = message_of_strings(string_list_of(&variables)),
                            .command = assignment->command, .placement = &placement});
    pack_release(&variables);

    struct attempt *attempt = attempts_find(state, id);
    if (attempt && attempt->tally->samples.count == 0)
        place_sample(job, attempt->tally);
    return attempt;
}

static bool start_picked(const struct plan *plan, struct job_turns *own, uint32_t index,
                         const struct policy_pick *pick)
{
    struct job *job = own->job;
    struct node *node = node_at(job, pick->node);
    struct attempt *attempt =
        place_at(job, node, &(struct assignment){.index = index, .reason = pick->reason});

    if (!attempt)
        return false;
    attempt->run = policy_start(own->policy, pick, attempt, job->state->now);
    if (pick->reason.blind && !own->told_blind && plan->settings.expects_metrics &&
        job->state->now - node->connected > METRICS_GRACE_SECONDS) {
        own->told_blind = true;
        job_notice(job, "%s has no fresh metrics, so it is weighted by its capacity", node->name);
    }
    return true;
}

/* A job that may take claimed room still leaves it alone while there is other. */
static bool pick_sparing_claims(const struct plan *plan, struct job_turns *own,
                                const struct policy_demand *demand, struct policy_pick *pick)
{
    own->sparing_claims = plan->claims != NULL;
    bool picked = own->sparing_claims && policy_pick(own->policy, demand, pick);
    own->sparing_claims = false;
    return picked || policy_pick(own->policy, demand, pick);
}

static bool pick_node(struct plan *plan, struct job_turns *own, uint32_t index,
                      struct policy_pick *pick)
{
    const struct job *job = own->job;
    const struct task *task = tasks_at(&job->tasks, index);
    const struct record *last = tasks_record(&job->tasks, task->last_record);
    const struct node *failed_on = last && last->kind != RECORD_VOID ? last->node : NULL;
    struct policy_demand demand = {.now = job->state->now,
                                   .left = tasks_waiting(&job->tasks),
                                   .more_to_come = job->input == INPUT_OPEN,
                                   .avoiding =
                                       failed_on && fit_any_node(job, FIT_ONCE_CLEAR, failed_on),
                                   .avoid = failed_on ? failed_on->index : 0};

    /* Suspects are kept apart, so that only the guilty one sees another worker die. */
    own->placing_suspect = task->deaths >= SUSPECT_DEATHS;
    bool picked = pick_sparing_claims(plan, own, &demand, pick);
    if (picked && claims_make_wanted(plan, job))
        picked = pick_sparing_claims(plan, own, &demand, pick);
    if (!picked && own->placing_suspect && fit_any_node(job, FIT_NOW, NULL))
        pick->reason.cause = POLICY_ONLY_FAILED_NODE;
    own->placing_suspect = false;

    if (!picked)
        plan->hesitant_at =
            fmin(plan->hesitant_at, fmax(pick->ask_again, demand.now + SOONEST_RETHINK));
    return picked;
}

static uint32_t pick_task_and_node(struct plan *plan, struct job_turns *own,
                                   struct policy_pick *pick)
{
    struct tasks *tasks = &own->job->tasks;
    uint32_t index;

    for (int i = 0; i < MOST_DEFERRED && (index = tasks_next_again(tasks)) != TASKS_NONE; i++) {
        if (pick_node(plan, own, index, pick))
            return index;
        if (pick->reason.cause == POLICY_NO_NODE || pick->reason.cause == POLICY_NO_ROOM)
            return TASKS_NONE;
        /* It may have to keep off a node that others can use. */
        tasks_defer(tasks);
    }
    index = tasks_next_fresh(tasks);
    return index != TASKS_NONE && pick_node(plan, own, index, pick) ? index : TASKS_NONE;
}

bool place_task(struct plan *plan, struct job *job, unsigned ahead, struct policy_reason *refusal)
{
    struct job_turns *own = job_turns(job);
    struct policy_pick pick = {.reason.cause = POLICY_NO_ROOM};

    if (!own)
        return false;
    /* A ranking takes memory for every node, so none is made for jobs that can only wait. */
    if (!own->policy && !job->needs->plan->nodes && !fit_any_node(job, FIT_NOW, NULL)) {
        refusal->cause = fit_any_node(job, FIT_ONCE_CLEAR, NULL) ? POLICY_NO_ROOM : POLICY_NO_NODE;
        return false;
    }

    own->ahead_per_slot = ahead;
    uint32_t index = update_policy(own) ? pick_task_and_node(plan, own, &pick) : TASKS_NONE;
    own->ahead_per_slot = 0;
    if (index == TASKS_NONE) {
        *refusal = pick.reason;
        return false;
    }
    claim_withdraw(plan, job);
    order_take_turn(plan, own);
    return start_picked(plan, own, index, &pick);
}

/* ---- Second copies ---- */

static void set_speculating(struct plan *plan, struct job_turns *own, bool speculating)
{
    if (speculating && !own->prev) {
        DL_APPEND(plan->speculating, own);
    } else if (!speculating && own->prev) {
        DL_DELETE(plan->speculating, own);
        own->prev = NULL;
    }
}

void place_note_progress(struct plan *plan, struct job *job)
{
    if (job->terms.flags & JOB_SPECULATE && job_turns(job))
        set_speculating(plan, job->plan->own,
                        job_is_movable(job) && !job_is_stopped(job) && job->input != INPUT_OPEN &&
                            job->attempts && tasks_waiting(&job->tasks) == 0);
}

static void copy_stragglers(struct plan *plan, struct job_turns *own)
{
    const struct job *job = own->job;
    uint64_t cap = user_caps(plan->state, job->user).slots;

    while (plan->state->nodes.free_slots > 0 && job->user->slots + job->needs->slots <= cap &&
           update_policy(own)) {
        struct policy_pick pick;
        const struct attempt *slow = policy_pick_straggler(own->policy, plan->state->now, &pick);

        if (!slow)
            plan->hesitant_at = fmin(plan->hesitant_at, pick.ask_again);
        else if (claims_make_wanted(plan, job))
            continue;
        if (!slow || !start_picked(plan, own, slow->index, &pick))
            return;
    }
}

void place_copies(struct plan *plan)
{
    const struct job_turns *first = plan->speculating;

    for (int i = 0; i < SPECULATING_JOBS_PER_PASS && plan->speculating; i++) {
        struct job_turns *own = plan->speculating;

        if (i > 0 && own == first)
            return;
        set_speculating(plan, own, false);
        set_speculating(plan, own, true);
        copy_stragglers(plan, own);
    }
}

void place_forget(struct plan *plan, struct job *job)
{
    if (!job->plan->own)
        return;
    set_speculating(plan, job->plan->own, false);
    policy_destroy(job->plan->own->policy);
}
