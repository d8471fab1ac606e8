/* Keeps each node's weight, and its place among the free nodes, up to date. */
#include <math.h>

#include "policy/state.h"
#include "policy/wrr.h"

double node_health(const struct policy *policy, const struct node *node)
{
    return weight_memory_factor(&node->state) *
           weight_link_factor(&node->state, policy->set->best_link);
}

double node_cpu_share(const struct policy *policy, const struct node *node, unsigned extra)
{
    double cpus = policy->settings.cpus;
    double own_cpus = fmin(node->state.busy_cpus + extra * cpus, node->state.slots);

    return weight_cpu_share(&node->state, fmax(own_cpus, cpus));
}

double node_pace(const struct policy *policy, const struct node *node, unsigned extra)
{
    return node->state.speed * node_health(policy, node) /
           length_stretch(&policy->length, node_cpu_share(policy, node, extra));
}

static double weigh(const struct policy *policy, const struct policy_node *state)
{
    if (!state->allowed || state->slots == 0)
        return 0;

    double capacity = weight_capacity(state);
    double fixed = state->fixed_weight > 0 ? state->fixed_weight : capacity;
    if (policy->settings.kind == POLICY_STATIC || policy->settings.kind == POLICY_PULL)
        return fixed;
    return fixed / capacity * weight_live(state) *
           weight_link_factor(state, policy->set->best_link);
}

/* Once a link is half full, fewer and fewer tasks may share what is left of it. */
static bool link_is_taken(const struct policy *policy, const struct node *node)
{
    const struct policy_node *state = &node->state;

    if (!policy->settings.network || policy->settings.kind != POLICY_ADAPTIVE)
        return false;

    double part = 2 * weight_link_factor(state, state->link_speed);
    return part < 1 && node->running >= ceil(part * state->slots / policy->settings.cpus);
}

static void rank_as_free(struct policy *policy, size_t index)
{
    const struct node *node = &policy->set->nodes.items[index];
    const struct policy_node *state = &node->state;

    if (policy->settings.kind == POLICY_PULL) {
        ranking_set(&policy->set->free, index, -node->free_since, 0);
        return;
    }

    double rate = weight_next_rate(state, policy->settings.cpus) *
                  weight_link_factor(state, policy->set->best_link);
    if (state->fixed_weight > 0)
        rate *= state->fixed_weight / weight_capacity(state);
    /* A slot that is free now ranks above a place in line behind a running task. */
    if (state->busy_cpus >= state->slots)
        rate = -1 / rate;
    ranking_set(&policy->set->free, index, rate, -state->busy_cpus / state->slots);
}

static void refresh_queue(struct policy *policy, size_t index, bool has_room)
{
    struct node *node = &policy->set->nodes.items[index];
    bool taken_by_others = !has_room && node->running == 0;
    bool sits_out = node->weight == 0 ||
                    (policy->settings.kind == POLICY_WRR && (node->stuck || taken_by_others));

    wrr_set_weight(policy->rotation, index, sits_out ? 0 : node->weight);
    if (sits_out) {
        policy->queued -= node->queued;
        node->queued = 0;
    }
    if (has_room && node->queued > 0)
        ranking_set(&policy->ready, index, -node->free_since, 0);
    else
        ranking_remove(&policy->ready, index);
}

void node_refresh(struct policy *policy, size_t index)
{
    struct node *node = &policy->set->nodes.items[index];

    policy->set->usable_nodes -= node->weight > 0;
    node->weight = weigh(policy, &node->state);
    policy->set->usable_nodes += node->weight > 0;

    policy->set->total_rate -= node->rate;
    node->rate = node->weight > 0 ? node->running * node->state.speed : 0;
    policy->set->total_rate += node->rate;

    bool has_room = node->weight > 0 && node->state.room > 0 && !link_is_taken(policy, node);
    if (has_room)
        rank_as_free(policy, index);
    else
        ranking_remove(&policy->set->free, index);
    if (policy->rotation)
        refresh_queue(policy, index, has_room);
}

static int add_nodes(struct policy *policy, size_t count)
{
    if (ranking_reserve(&policy->set->free, count) < 0)
        return -1;
    if (policy->rotation && (ranking_reserve(&policy->ready, count) < 0 ||
                             wrr_set_weight(policy->rotation, count - 1, 0) < 0))
        return -1;
    return array_extend(&policy->set->nodes, count);
}

int policy_set_node(struct policy *policy, size_t node, const struct policy_node *state)
{
    if (node >= policy->set->nodes.count && add_nodes(policy, node + 1) < 0)
        return -1;

    struct node *entry = &policy->set->nodes.items[node];
    if (entry->state.room == 0 && state->room > 0)
        entry->free_since = ++policy->set->events;
    entry->state = *state;
    if (!(state->speed > 0))
        entry->state.speed = 1;

    if (policy->settings.network && state->allowed && state->fresh &&
        state->link_speed > policy->set->best_link) {
        policy->set->best_link = state->link_speed;
        for (size_t other = 0; other < policy->set->nodes.count; other++)
            node_refresh(policy, other);
    }
    node_refresh(policy, node);
    return 0;
}

struct search {
    const struct policy_settings *settings;
    size_t except;
};

static bool is_acceptable(void *context, size_t node)
{
    const struct search *search = context;

    return node != search->except && search->settings->accepts(search->settings->context, node);
}

size_t node_best(const struct policy *policy, const struct ranking *ranking, size_t except)
{
    if (!policy->settings.accepts)
        return ranking_best(ranking, except);
    return ranking_search(ranking, is_acceptable, &(struct search){&policy->settings, except});
}

struct policy_reason node_reason(const struct policy *policy, size_t index, enum policy_cause cause)
{
    const struct node *node = &policy->set->nodes.items[index];
    enum policy_kind kind = policy->settings.kind;

    return (struct policy_reason){
        .cause = cause,
        .weight = (float)node->weight,
        .blind = !node->state.fresh && (kind == POLICY_WRR || kind == POLICY_ADAPTIVE),
    };
}
