#include "dispatcher/plan/policies.h"

#include <math.h>

#include "dispatcher/plan/faults.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/lone.h"
#include "dispatcher/plan/longest.h"
#include "dispatcher/plan/nearness.h"

static const double RECHECK_SECONDS = 0.25;

struct policy_node plan_view_of(const struct node *node)
{
    const struct node_load *load = &node->load;
    bool knows_memory = !isnan(load->memory_available);

    return (struct policy_node){
        .slots = node->info->slots,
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
        .speed = node->plan ? speed_value(&node->plan->speed, node->state->now) : 1,
        .busy_cpus = fmin(node->used_slots, node->info->slots),
        .allowed = node_takes_work(node)};
}

struct speed *plan_speed_of(const struct node *node)
{
    return &node->plan->speed;
}

/* The ranking is shared by all jobs with these needs. This adds the conditions of this one job. */
static bool accepts(void *context, size_t index)
{
    const struct job_turns *own = context;
    const struct node *node = own->job->state->nodes.by_index.items[index];

    return (!own->placing_suspect || node->suspects == 0) &&
           (own->only_under_memory == 0 || node_usable_memory(node) < own->only_under_memory) &&
           nearness_accepts(own, node) && fit_count(own->job, node, FIT_NOW, NULL) > 0;
}

static struct policy *create_policy(struct job_turns *own)
{
    const struct job *job = own->job;
    struct policy **shared = &job->needs->plan->nodes;
    struct policy_settings settings = {.cpus = job->needs->slots, .network = job->needs->network};

    policy_kind_parse(job->needs->policy, &settings.kind);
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
    const struct choice *choice = choices_find(&job->needs->chosen, node->name);
    struct policy_node view = plan_view_of(node);

    /* A policy that assigns tasks in advance must know every reason why the job cannot use a node,
     * or it would assign tasks there. */
    view.allowed = own->deals ? fit_count(job, node, FIT_ONCE_CLEAR, NULL) > 0
                              : fit_count_needs(job->needs, node, FIT_ONCE_CLEAR, 0) > 0;
    view.room = view.allowed ? fit_count_needs(job->needs, node, FIT_NOW, own->ahead_per_slot) : 0;
    view.fixed_weight = choice ? choice->weight : 0;
    if (own->deals && !view.allowed && faults_avoids(job, node))
        own->recheck_at = job->state->now + RECHECK_SECONDS;
    return view;
}

bool policies_update(struct job_turns *own)
{
    struct state *state = own->job->state;

    if (!own->policy && !state_check(state, (own->policy = create_policy(own)) != NULL))
        return false;
    if (own->recheck_at > 0 && (state->now > own->recheck_at || !own->job->attempts))
        own->recheck_at = own->seen_change = 0;

    uint64_t *seen = own->deals ? &own->seen_change : &own->job->needs->plan->seen_change;
    /* A policy counts a node as free from the moment it is told. A new policy is told of the nodes
     * in the order in which they joined. */
    for (struct node *node = *seen ? nodes_changed_since(state, *seen) : state->nodes.by_name; node;
         node = *seen ? node->next : node->hh.next) {
        struct policy_node view = describe(own, node);
        if (!state_check(state, policy_set_node(own->policy, node->index, &view) == 0))
            return false;
    }
    *seen = state->nodes.changes;
    return true;
}

void policies_start_over(struct job *job)
{
    struct job_turns *own = job_turns_if_any(job);

    if (!own)
        return;
    for (struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        policy_lose(own->policy, attempt->run);
        attempt->run = NULL;
    }
    policy_destroy(own->policy);
    own->policy = NULL;
    own->seen_change = 0;
}

/* Run times say nothing about a node's speed if tasks are placed by their length, or are packed
 * more tightly on one node than on another. */
static bool tells_speed(const struct job_turns *own, const struct attempt *attempt)
{
    double runnable = (double)attempt->use.cpu_seconds + attempt->use.wait_seconds;

    return !longest_sorts(own) && attempt->share == attempt->slots &&
           attempt->node->resized_tasks == 0 &&
           runnable <= (attempt->slots + 0.5) * attempt->seconds;
}

void policies_hear(const struct change *change)
{
    const Pb__Event *event = change->event;
    struct attempt *attempt = change->attempt;
    struct job_turns *own = attempt ? job_turns(change->job) : NULL;

    if (!own)
        return;
    if (event->kind_case == PB__EVENT__KIND_STARTED && !attempt->run && !attempt->lender &&
        attempt_holds_room(attempt) && job_is_movable(change->job) &&
        !lone_needs_no_policy(change->job) && policies_update(own)) {
        /* This attempt began before a restart. */
        struct policy_pick pick = {.node = change->node->index, .tasks = 1};
        attempt->run = policy_start(own->policy, &pick, attempt, attempt->since);
    } else if (event->kind_case == PB__EVENT__KIND_FINISHED &&
               task_succeeded(attempt->outcome, attempt->code)) {
        policy_end(own->policy, attempt->run, attempt->seconds, attempt->use.cpu_seconds,
                   tells_speed(own, attempt) ? &change->node->plan->speed : NULL);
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
