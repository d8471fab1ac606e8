/* The per-node queues of static and wrr. They are counts: the tasks stay with the caller. */
#include <math.h>
#include <stdlib.h>

#include "policy/state.h"
#include "policy/wrr.h"

/* A wrr queue holds this many runs for each slot. */
static const double QUEUE_DEPTH = 2;

/* The rotation waits for a full queue for this many task lengths, then goes on without it. */
static const double PATIENCE = 4;
static const double LEAST_PATIENCE_SECONDS = 1;

static void enqueue(struct policy *policy, size_t node, size_t tasks)
{
    policy->set->nodes.items[node].queued += tasks;
    policy->queued += tasks;
    node_refresh(policy, node);
}

/* If memory runs out it deals nothing, and the rotation does the same work more slowly. */
static void split_at_once(struct policy *policy, size_t tasks)
{
    double *weights = calloc(policy->set->nodes.count, sizeof *weights);
    size_t *shares = calloc(policy->set->nodes.count, sizeof *shares);

    if (weights && shares) {
        for (size_t node = 0; node < policy->set->nodes.count; node++)
            weights[node] = policy->set->nodes.items[node].weight;
        if (weight_split(tasks, weights, policy->set->nodes.count, shares) == 0)
            for (size_t node = 0; node < policy->set->nodes.count; node++)
                enqueue(policy, node, shares[node]);
    }
    free(weights);
    free(shares);
}

/* Tasks that trickle in follow the rotation, which keeps the proportions across calls. */
static void deal_static(struct policy *policy, size_t left)
{
    size_t node;

    if (left > policy->queued + 1000 * policy->set->nodes.count)
        split_at_once(policy, left - policy->queued);
    while (policy->queued < left && wrr_pick(policy->rotation, &node) == 0)
        enqueue(policy, node, 1);
}

static double end_of_patience(const struct policy *policy, const struct node *node, size_t batch)
{
    if (policy->length.samples == 0)
        return INFINITY;

    double seconds = batch * policy->length.work / node_pace(policy, node, 0);
    return node->moved_at + fmax(PATIENCE * seconds, LEAST_PATIENCE_SECONDS);
}

/* Deals only until some node can start a task, so that every turn has the newest weights. */
static double deal_in_turn(struct policy *policy, const struct policy_demand *demand)
{
    size_t batch = demand->batch ? demand->batch : 1;
    size_t index;

    while (policy->ready.count == 0 && policy->queued < demand->left &&
           wrr_peek(policy->rotation, &index) == 0) {
        struct node *node = &policy->set->nodes.items[index];
        size_t undealt = demand->left - policy->queued;

        if (node->queued < QUEUE_DEPTH * batch * ceil(node->state.slots / policy->settings.cpus)) {
            wrr_pick(policy->rotation, &index);
            enqueue(policy, index, batch < undealt ? batch : undealt);
            continue;
        }

        double deadline = end_of_patience(policy, node, batch);
        if (demand->now < deadline)
            return deadline;
        node->stuck = true;
        node_refresh(policy, index);
    }
    return INFINITY;
}

double queues_deal(struct policy *policy, const struct policy_demand *demand)
{
    if (policy->settings.kind == POLICY_WRR)
        return deal_in_turn(policy, demand);
    deal_static(policy, demand->left);
    return INFINITY;
}
