#include "dispatcher/plan/check.h"

#include <errno.h>
#include <inttypes.h>

#include "base/host_list.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/supply.h"

static bool matches_any_node(const struct state *state, const char *pattern)
{
    NODES_EACH (node, state)
        if (node->listed && host_matches(pattern, node->name))
            return true;
    NODE_POOLS_EACH (pool, state)
        if (host_matches(pattern, pool->model.name))
            return true;
    return false;
}

/* Excluded nodes need not exist: a broken node may well have left the cluster. */
static int check_named_nodes(const struct job *job, struct error *error)
{
    const struct choices *chosen = &job->needs->chosen;

    for (const struct choice *choice = chosen->by_name; choice; choice = choice->hh.next) {
        const struct node *node = nodes_find(job->state, choice->node);
        if (!node || !node->listed)
            return error_set(error, ENOENT, "there is no node %s; `vagus nodes` lists them",
                             choice->node);
    }
    for (const struct choice *choice = chosen->patterns; choice; choice = choice->hh.next)
        if (!matches_any_node(job->state, choice->node))
            return error_set(error, ENOENT, "no node matches %s; `vagus nodes` lists them",
                             choice->node);
    return 0;
}

bool plan_could_run(const struct job *job, const struct node *node)
{
    return fit_count(job, node, FIT_EVER, NULL) > 0;
}

/* Chooses which node a refusal cites. A node that the job itself rules out is a poor example. */
static bool is_better_example(const struct job *job, const struct node *node,
                              const struct node *than)
{
    bool admitted = needs_admit(job->needs, node, NULL);

    return admitted == needs_admit(job->needs, than, NULL) ? node->info->slots > than->info->slots
                                                           : admitted;
}

static int check_some_node(const struct job *job, bool connected_only, struct error *error)
{
    const struct choices *chosen = &job->needs->chosen;
    const struct node *largest = NULL;
    const struct node_pool *nearest_pool = NULL;
    struct error why;

    NODES_EACH (node, job->state) {
        if (!node->listed || (connected_only && !node_is_connected(node)) ||
            (choices_are_made(chosen) ? !choices_find(chosen, node->name) : node->info->slots == 0))
            continue;
        if (plan_could_run(job, node))
            return 0;
        if (!largest || is_better_example(job, node, largest))
            largest = node;
    }
    if (supply_for(job))
        return 0;
    NODE_POOLS_EACH (pool, job->state) {
        if (!pool->spec->removed && job->terms.kind != JOB_EVERYWHERE &&
            (!largest || is_better_example(job, &pool->model, largest))) {
            largest = &pool->model;
            nearest_pool = pool;
        }
    }
    if (nearest_pool && !supply_would_do(nearest_pool, job, &why))
        return error_set(error, ENODEV, "no node can run this job; as for one of pool %s, %s",
                         nearest_pool->spec->name, why.text);
    if (!largest)
        return 0;
    fit_count(job, largest, FIT_EVER, &why);
    return error_set(error, ENODEV, "no node can run this job; as for %s, %s", largest->name,
                     why.text);
}

static int check_caps(const struct job *job, uint64_t slots, struct error *error)
{
    struct caps caps = user_caps(job->state, job->user);

    if (slots > caps.slots)
        return error_set(error, EDQUOT,
                         "it needs %" PRIu64 " slots at once, and %s has a cap of %" PRIu64, slots,
                         job->user->name, caps.slots);
    if (job->terms.timeout > (double)caps.seconds)
        return error_set(error, EDQUOT,
                         "its --timeout is %g s, and %s has a cap of %" PRIu64
                         " s on a task's time",
                         job->terms.timeout, job->user->name, caps.seconds);
    return 0;
}

int plan_check(const struct job *job, struct error *error)
{
    enum policy_kind kind;

    if (policy_kind_parse(job->needs->policy, &kind) < 0)
        return error_set(error, EINVAL,
                         "there is no policy \"%s\": use static, wrr, pull or adaptive",
                         job->needs->policy);
    if (check_caps(job, job->needs->slots, error) < 0 || check_named_nodes(job, error) < 0)
        return -1;
    if (job->terms.kind == JOB_EVERYWHERE && !choices_are_made(&job->needs->chosen))
        return 0;
    return check_some_node(job, false, error);
}

int plan_check_gang(const struct job *job, struct error *error)
{
    struct gang_room room = gang_room(job, FIT_EVER);

    if (check_caps(job, fit_slots_at_once(job), error) < 0)
        return -1;
    if (room.together >= job->tasks.count || supply_for(job))
        return 0;
    if (room.in_all == 0)
        return job->state->node_pools ? check_some_node(job, false, error) : 0;
    if (room.in_all < job->tasks.count)
        return error_set(error, ENODEV,
                         "it needs room for %u at once, and the cluster has %" PRIu64,
                         job->tasks.count, room.in_all);
    return error_set(error, ENETUNREACH,
                     "it needs room for %u on nodes that reach each other, and no one network has "
                     "room for more than %" PRIu64,
                     job->tasks.count, room.together);
}

int check_still_possible(const struct job *job, struct error *error)
{
    if (job->terms.kind == JOB_EVERYWHERE)
        return 0;
    if (check_some_node(job, true, error) < 0)
        return -1;
    return job->terms.kind == JOB_GANG && job->started == 0 ? plan_check_gang(job, error) : 0;
}
