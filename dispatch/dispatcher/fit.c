#include "dispatcher/fit.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const double MIB = 1 << 20;

/* Most callers want no text, and ask often. */
PRINTF_LIKE(2) static unsigned none(struct error *why, const char *format, ...)
{
    va_list arguments;

    if (why) {
        va_start(arguments, format);
        vsnprintf(why->text, sizeof why->text, format, arguments);
        va_end(arguments);
    }
    return 0;
}

static bool admits_job(const struct job *job, const struct node *node, struct error *why)
{
    const struct stint *stint = stint_find(job, node);
    const char *user = job->user->name;

    if (job->needs.chooses_nodes && !needs_choice(&job->needs, node->name))
        return none(why, "the job names other nodes");
    if (node->revoked || node->hello.slots == 0)
        return none(why, node->revoked ? "its key is revoked" : "it has no slots");
    if (node->hello.user[0] && strcmp(node->hello.user, user) != 0)
        return none(why, "its worker runs tasks for %s only", node->hello.user);
    if (!node->hello.runs_root && strcmp(user, "root") == 0)
        return none(why, "its worker runs no tasks as root without --allow-root");
    if (stint && stint->why_unfit)
        return none(why, "%s", stint->why_unfit);
    return true;
}

static bool is_in_condition(const struct job *job, const struct node *node, struct error *why)
{
    /* A command for every node is how an administrator looks into those that are kept from work. */
    if (job->spec.kind == JOB_EVERYWHERE ? !node->link : !node_takes_work(node)) {
        const char *reason, *state = node_state(node, &reason);

        return none(why, "it is %s%s%s", state, reason[0] ? ": " : "", reason);
    }
    for (size_t i = 0; i < job->needs.requirement_count; i++) {
        const struct requirement *requirement = &job->needs.requirements[i];
        double value = node_reading(node, requirement->metric);

        if (isnan(value))
            return none(why, "it reports no %s", requirement->metric);
        if (!requirement_holds(requirement, value))
            return none(why, "its %s is %g, and the job requires %s", requirement->metric, value,
                        requirement->text);
    }
    return true;
}

static uint64_t how_many(uint64_t each, uint64_t total, uint64_t taken)
{
    return each == 0 ? UINT_MAX : total > taken ? (total - taken) / each : 0;
}

/* The tasks of another job that the node is being cleared for. */
static unsigned claimed_tasks(const struct job *job, const struct node *node)
{
    return node->claimant && node->claimant != job ? node->claimed_tasks : 0;
}

static uint64_t count_by_slots(const struct job *job, const struct node *node,
                               enum fit_horizon horizon, struct error *why)
{
    unsigned slots = node->hello.slots, each = job->needs.slots;

    if (each > slots)
        return none(why, "it has %u slot%s, and a task takes %u", slots, slots == 1 ? "" : "s",
                    each);
    if (horizon != FIT_NOW)
        return how_many(each, slots, 0);

    uint64_t claimed =
        claimed_tasks(job, node) ? node->claimed_tasks * node->claimant->needs.slots : 0;
    uint64_t count = how_many(each, slots * (1 + job->ahead_per_slot), node->used_slots + claimed);
    if (count == 0 && claimed > 0)
        return none(why, "it is being cleared for job %llu",
                    (unsigned long long)node->claimant->id);
    if (count == 0)
        return none(why, "%.0f of its %u slots are taken", fmin(node->used_slots, slots), slots);
    return count;
}

static uint64_t count_by_memory(const struct job *job, const struct node *node,
                                enum fit_horizon horizon, struct error *why)
{
    uint64_t total = horizon == FIT_EVER ? node->hello.memory : node_usable_memory(node);
    uint64_t taken = horizon == FIT_NOW ? node->reserved_memory : 0;

    if (horizon == FIT_NOW && claimed_tasks(job, node))
        taken += node->claimed_tasks * node->claimant->needs.memory;

    uint64_t count = how_many(job->needs.memory, total, taken);
    if (count == 0)
        return none(why, "it has %.0f MiB of memory%s, and a task takes %.0f",
                    (double)how_many(1, total, taken) / MIB, horizon == FIT_EVER ? "" : " free",
                    ceil((double)job->needs.memory / MIB));
    return count;
}

static uint64_t count_by_resource(const struct job *job, const struct node *node,
                                  const struct need *need, enum fit_horizon horizon,
                                  struct error *why)
{
    const struct resource *resource = resources_find(&node->resources, need->name);
    uint64_t taken = horizon == FIT_NOW ? resource->used : 0;

    if (horizon == FIT_NOW && claimed_tasks(job, node)) {
        const struct needs *other = &node->claimant->needs;

        for (size_t i = 0; i < other->resource_count; i++)
            if (strcasecmp(other->resources[i].name, need->name) == 0)
                taken += node->claimed_tasks * other->resources[i].count;
    }

    uint64_t count = how_many(need->count, resource->total, taken);
    if (count == 0)
        return none(why, "it has %u %s%s, and a task takes %u",
                    (unsigned)how_many(1, resource->total, taken), need->name,
                    taken > 0 ? " free" : "", need->count);
    return count;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static unsigned count_by_amounts(const struct job *job, const struct node *node,
                                 enum fit_horizon horizon, struct error *why)
{
    uint64_t count = count_by_slots(job, node, horizon, why);

    if (count > 0)
        count = least(count, count_by_memory(job, node, horizon, why));
    for (size_t i = 0; count > 0 && i < job->needs.resource_count; i++)
        count = least(count, count_by_resource(job, node, &job->needs.resources[i], horizon, why));
    return (unsigned)count;
}

unsigned fit_count(const struct job *job, const struct node *node, enum fit_horizon horizon,
                   struct error *why)
{
    if (!admits_job(job, node, why) || (horizon != FIT_EVER && !is_in_condition(job, node, why)))
        return 0;
    return count_by_amounts(job, node, horizon, why);
}

struct policy_node fit_describe(const struct job *job, const struct node *node)
{
    const struct choice *choice = needs_choice(&job->needs, node->name);
    struct policy_node state = node_for_policy(node);

    state.allowed = fit_count(job, node, FIT_ONCE_CLEAR, NULL) > 0;
    state.room = state.allowed ? count_by_amounts(job, node, FIT_NOW, NULL) : 0;
    state.fixed_weight = choice ? choice->weight : 0;
    return state;
}

int fit_update_policy(struct job *job)
{
    const struct nodes *nodes = &job->dispatcher->nodes;

    if (!job->policy) {
        struct policy_settings settings = {.kind = job->needs.policy,
                                           .cpus = job->needs.slots,
                                           .network = job->spec.flags & JOB_NET};

        job->policy = policy_create(&settings);
        if (!job->policy)
            return -1;
    }
    for (const struct node *node = nodes->by_change; node;) {
        node = node->prev; /* the first node's is the last */
        if (node->change <= job->seen_change)
            break;

        struct policy_node state = fit_describe(job, node);
        if (policy_set_node(job->policy, node->index, &state) < 0)
            return -1;
        if (node == nodes->by_change)
            break;
    }
    job->seen_change = nodes->changes;
    return 0;
}

static int check_named_nodes(const struct job *job, struct error *error)
{
    for (const struct choice *choice = job->needs.choices; choice; choice = choice->hh.next) {
        const struct node *node = nodes_find(job->dispatcher, choice->node);

        if (!node || !node->listed)
            return error_set(error, ENOENT, "there is no node %s; `vagus nodes` lists them",
                             choice->node);
    }
    return 0;
}

int fit_check_possible(const struct job *job, bool connected_only, struct error *error)
{
    const struct node *largest = NULL;
    struct error why;

    if (!connected_only && check_named_nodes(job, error) < 0)
        return -1;
    NODES_EACH (node, job->dispatcher) {
        bool named = needs_choice(&job->needs, node->name);

        if (!node->listed || (connected_only && !node->link) ||
            (job->needs.chooses_nodes ? !named : node->hello.slots == 0))
            continue;
        if (fit_count(job, node, FIT_EVER, NULL) > 0)
            return 0;
        if (!largest || node->hello.slots > largest->hello.slots)
            largest = node;
    }
    if (!largest)
        return 0;
    fit_count(job, largest, FIT_EVER, &why);
    return error_set(error, ENODEV, "no node can run this job; as for %s, %s", largest->name,
                     why.text);
}
