/* Creates and destroys a policy, makes its picks, and tracks its runs. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "policy/state.h"
#include "policy/wrr.h"

/* A node that is less healthy than this gives no measurement of speed, since its trouble would be
 * mistaken for slowness. */
static const double HEALTHY = 0.9;

static const char *const kind_names[] = {
    [POLICY_ADAPTIVE] = "adaptive",
    [POLICY_STATIC] = "static",
    [POLICY_WRR] = "wrr",
    [POLICY_PULL] = "pull",
};

int policy_kind_parse(const char *name, enum policy_kind *kind)
{
    for (size_t i = 0; i < sizeof kind_names / sizeof *kind_names; i++) {
        if (strcmp(name, kind_names[i]) == 0) {
            *kind = (enum policy_kind)i;
            return 0;
        }
    }
    errno = EINVAL;
    return -1;
}

const char *policy_kind_name(enum policy_kind kind)
{
    return kind_names[kind];
}

bool policy_kind_deals(enum policy_kind kind)
{
    return kind == POLICY_STATIC || kind == POLICY_WRR;
}

struct policy *policy_create_like(struct policy *other, const struct policy_settings *settings)
{
    struct policy *policy = calloc(1, sizeof *policy);

    if (!policy)
        return NULL;
    policy->settings = *settings;
    if (!(settings->cpus > 0))
        policy->settings.cpus = 1;

    if (policy_kind_deals(settings->kind))
        policy->rotation = wrr_create();
    if (policy->rotation || !policy_kind_deals(settings->kind))
        policy->set = other ? other->set : calloc(1, sizeof *policy->set);
    if (!policy->set) {
        wrr_destroy(policy->rotation);
        free(policy);
        return NULL;
    }
    policy->set->policies++;
    return policy;
}

struct policy *policy_create(const struct policy_settings *settings)
{
    return policy_create_like(NULL, settings);
}

void policy_destroy(struct policy *policy)
{
    if (!policy)
        return;
    while (policy->runs.count > 0)
        policy_lose(policy, policy->runs.items[policy->runs.count - 1]);
    if (--policy->set->policies == 0) {
        array_release(&policy->set->nodes);
        ranking_release(&policy->set->free);
        free(policy->set);
    }
    array_release(&policy->runs);
    array_release(&policy->latest);
    ranking_release(&policy->ready);
    wrr_destroy(policy->rotation);
    free(policy);
}

static size_t smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

static bool refuse(struct policy_pick *pick, enum policy_cause cause)
{
    pick->reason.cause = cause;
    return false;
}

static bool pick_from_queues(struct policy *policy, const struct policy_demand *demand,
                             struct policy_pick *pick)
{
    pick->ask_again = queues_deal(policy, demand);
    pick->node = node_best(policy, &policy->ready, RANKING_NONE);
    if (pick->node == RANKING_NONE)
        return refuse(pick, POLICY_QUEUED_ELSEWHERE);

    bool fixed = policy->settings.kind == POLICY_STATIC;
    pick->tasks = smaller(pick->tasks, policy->set->nodes.items[pick->node].queued);
    pick->reason = node_reason(policy, pick->node, fixed ? POLICY_FIXED_SHARE : POLICY_ITS_TURN);
    return true;
}

bool policy_pick(struct policy *policy, const struct policy_demand *demand,
                 struct policy_pick *pick)
{
    enum policy_kind kind = policy->settings.kind;
    bool avoiding = demand->avoiding && policy->set->usable_nodes > 1;

    *pick = (struct policy_pick){
        .tasks = smaller(demand->batch ? demand->batch : 1, demand->left),
        .ask_again = INFINITY,
    };
    if (policy->set->usable_nodes == 0)
        return refuse(pick, POLICY_NO_NODE);
    if (policy->set->free.count == 0)
        return refuse(pick, POLICY_NO_ROOM);
    if (policy->rotation && !avoiding)
        return pick_from_queues(policy, demand, pick);

    pick->node = node_best(policy, &policy->set->free, avoiding ? demand->avoid : RANKING_NONE);
    if (pick->node == RANKING_NONE) {
        bool has_room =
            avoiding && node_best(policy, &policy->set->free, RANKING_NONE) != RANKING_NONE;
        return refuse(pick, has_room ? POLICY_ONLY_FAILED_NODE : POLICY_NO_ROOM);
    }
    pick->reason = node_reason(policy, pick->node,
                               avoiding              ? POLICY_AVOIDED_FAILURE
                               : kind == POLICY_PULL ? POLICY_FIRST_FREE
                                                     : POLICY_FASTEST_FREE);
    if (kind == POLICY_ADAPTIVE && tail_should_wait(policy, demand, pick->node, &pick->ask_again))
        return refuse(pick, POLICY_FASTER_SOON);
    return true;
}

struct policy_run *policy_start(struct policy *policy, const struct policy_pick *pick, void *task,
                                double now)
{
    if (pick->node >= policy->set->nodes.count &&
        policy_set_node(policy, pick->node, &(struct policy_node){0}) < 0)
        return NULL;

    if (array_reserve(&policy->runs, policy->runs.count + 1) < 0)
        return NULL;

    struct policy_run *run = malloc(sizeof *run);
    if (!run)
        return NULL;

    struct node *node = &policy->set->nodes.items[pick->node];
    *run = (struct policy_run){
        .task = task,
        .node = pick->node,
        .tasks = pick->tasks ? pick->tasks : 1,
        .place = policy->runs.count,
        .started = now,
        .cpu_share = node->weight > 0 ? node_cpu_share(policy, node, 1) : 1,
        .copied = pick->reason.cause == POLICY_SECOND_COPY,
    };
    policy->runs.items[policy->runs.count++] = run;

    if (!run->copied) {
        size_t dequeued = smaller(run->tasks, node->queued);

        node->queued -= dequeued;
        policy->queued -= dequeued;
    } else if (policy->straggler) {
        policy->straggler->copied = true;
    }
    node->running++;
    node->moved_at = now;
    node->free_since = ++policy->set->events;
    node_refresh(policy, pick->node);
    return run;
}

void policy_end(struct policy *policy, struct policy_run *run, double wall_seconds,
                double cpu_seconds, struct speed *speed)
{
    if (!run)
        return;

    struct node *node = &policy->set->nodes.items[run->node];
    if (node->weight > 0 && isfinite(wall_seconds) && wall_seconds >= 0 &&
        array_extend(&policy->latest, run->node + 1) == 0) {
        struct length_sample sample = {
            .tasks = run->tasks,
            .wall = wall_seconds,
            .cpu = cpu_seconds / policy->settings.cpus,
            .running = policy->runs.count - 1,
            .cpu_share = fmin(run->cpu_share, node_cpu_share(policy, node, 0)),
            .now = run->started + wall_seconds,
        };
        bool telling = policy->set->usable_nodes > 1 && node_health(policy, node) >= HEALTHY;

        length_learn(&policy->length, &sample, &policy->latest.items[run->node],
                     telling ? speed : NULL);
    }
    policy_lose(policy, run);
}

void policy_lose(struct policy *policy, struct policy_run *run)
{
    if (!run)
        return;

    struct policy_run *last = policy->runs.items[--policy->runs.count];
    last->place = run->place;
    policy->runs.items[run->place] = last;
    if (policy->straggler == run)
        policy->straggler = NULL;

    /* The rankings are not updated until policy_set_node. Before that, the freed slot would look as
     * if another job held it. */
    policy->set->nodes.items[run->node].running--;
    policy->set->nodes.items[run->node].stuck = false;
    free(run);
}

double policy_task_seconds(const struct policy *policy)
{
    return policy->length.samples > 0 ? policy->length.wall : -1;
}
