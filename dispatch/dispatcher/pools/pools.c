#include "dispatcher/pools/pools.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "base/log.h"
#include "base/offload.h"
#include "base/when.h"
#include "dispatcher/pools/slurm.h"
#include "dispatcher/state/settle.h"

/* Between looks at Slurm's queue: it doubles from the first after anything has changed. */
static const double FIRST_LOOK = 1, LONGEST_LOOK = 30;

/* After a refusal or a failed allocation. It doubles until an allocation has served. */
static const double FIRST_PAUSE = 5, LONGEST_PAUSE = 600;

/* One that ends unasked, sooner than this after its first node has joined, has failed. */
static const double SERVING_SECONDS = 30;

/* An allocation is cancelled if it runs this long without a node, or after they were dismissed. */
static const double JOINING_SECONDS = 300, LEAVING_SECONDS = 60;

/* Another node may be this much slower to start than the first was. */
static const double STARTING_SECONDS = 5;

struct allocation {
    struct slurm_job job;
    bool has_joined, has_served, is_released;
    double known_since, joined_at;
    double needed_at; /* when it last had work, or work waited for it */
    double cancel_at; /* or INFINITY */
};

/* What is known of one pool beyond the state. */
struct manager {
    struct pools *all;
    uint64_t id;
    char name[NODE_POOL_NAME_SIZE];
    ARRAY(struct allocation) allocations;
    struct slurm_call *call; /* one at a time */
    bool knows_queue;
    bool had_demand; /* at the last tick too */
    double look_at, look_step;
    double ask_at, pause;
    struct error trouble; /* "" while all is well */
    bool queue_is_trouble;
    struct manager *next;
};

struct pools {
    struct pools_settings settings;
    struct state *state;
    const struct plan *plan;
    struct offload *offload;
    struct manager *managers;
};

static void look_soon(struct manager *manager)
{
    manager->look_step = FIRST_LOOK;
    manager->look_at = fmin(manager->look_at, manager->all->state->now + FIRST_LOOK);
}

static void back_off(struct manager *manager)
{
    double now = manager->all->state->now;

    log_warning("pool %s: %s", manager->name, manager->trouble.text);
    if (now < manager->ask_at)
        return;
    manager->pause = fmin(fmax(2 * manager->pause, FIRST_PAUSE), LONGEST_PAUSE);
    manager->ask_at = now + manager->pause;
}

static struct node *node_of(const struct node_pool *pool, const struct allocation *allocation,
                            unsigned index)
{
    char name[NODE_NAME_SIZE];

    node_pool_name_node(pool, allocation->job.place, index, name);
    return nodes_find(pool->model.state, name);
}

/* ---- Slurm's answers ---- */

static void add_allocation(struct manager *manager, struct slurm_job job)
{
    struct state *state = manager->all->state;
    struct allocation allocation = {
        .job = job, .known_since = state->now, .needed_at = state->now, .cancel_at = INFINITY};

    state_check(state, array_push(&manager->allocations, allocation) == 0);
}

static void take_end(struct manager *manager, const struct node_pool *pool,
                     const struct allocation *allocation, const char *text)
{
    bool has_joined = allocation->has_joined;

    for (unsigned index = 0; index < pool->spec->nodes; index++) {
        struct node *node = node_of(pool, allocation, index);

        /* It may have come and gone between two ticks. */
        has_joined |= node && node->connected > allocation->known_since;
        if (node && node->listed && !node_is_connected(node)) {
            settle_all_lost(node);
            node_emit(node, &(Pb__Forgotten){MESSAGE(forgotten)});
        }
    }
    if (allocation->has_served || allocation->is_released)
        return;
    error_set(&manager->trouble, 0, "allocation %" PRIu64 " ended %s a node had joined: %s",
              allocation->job.id, has_joined ? "soon after" : "before", text);
    back_off(manager);
}

static void take_queue(struct manager *manager, const struct node_pool *pool,
                       struct slurm_call *call)
{
    size_t kept = 0;

    ARRAY_EACH (allocation, &manager->allocations) {
        struct slurm_job listed = {.stage = SLURM_ENDED, .text = "Slurm no longer lists it"};

        ARRAY_EACH (job, &call->jobs)
            if (job->id == allocation->job.id) {
                listed = *job;
                job->stage = SLURM_ENDED; /* so it is not added below */
            }
        if (listed.stage == SLURM_ENDED) {
            take_end(manager, pool, allocation, listed.text);
            continue;
        }
        allocation->job = listed;
        manager->allocations.items[kept++] = *allocation;
    }
    manager->allocations.count = kept;
    ARRAY_EACH (job, &call->jobs)
        if (job->stage != SLURM_ENDED)
            add_allocation(manager, *job);
    manager->knows_queue = true;
}

static void take_answer(struct manager *manager, const struct node_pool *pool,
                        struct slurm_call *call)
{
    if (call->failed && call->verb != SLURM_CANCEL) {
        error_set(&manager->trouble, 0, "%s: %s",
                  call->verb == SLURM_SUBMIT ? "Slurm has refused an allocation"
                                             : "Slurm's queue cannot be read",
                  call->error.text);
        back_off(manager);
        manager->queue_is_trouble = call->verb == SLURM_LIST;

        /* A submission that was not answered may have gone through. */
        manager->knows_queue = false;
        manager->look_at = manager->ask_at;
    } else if (call->verb == SLURM_LIST) {
        if (manager->queue_is_trouble) {
            manager->trouble.text[0] = '\0';
            manager->pause = 0;
        }
        manager->queue_is_trouble = false;
        take_queue(manager, pool, call);
    } else {
        if (call->verb == SLURM_SUBMIT)
            add_allocation(manager, (struct slurm_job){.id = call->id, .place = call->place});
        look_soon(manager);
    }
}

static void run_call(void *manager)
{
    slurm_run(((struct manager *)manager)->call);
}

static void manager_destroy(struct manager *manager)
{
    slurm_destroy(manager->call);
    array_release(&manager->allocations);
    free(manager);
}

static void call_if_due(struct manager *manager, const struct node_pool *pool,
                        struct plan_demand demand);

static void on_call_done(void *context, bool ran)
{
    struct manager *manager = context;

    if (!ran) {
        manager_destroy(manager); /* pools_destroy has left it to us */
        return;
    }

    const struct node_pool *pool = node_pools_find(manager->all->state, manager->name);
    if (pool)
        take_answer(manager, pool, manager->call);
    slurm_destroy(manager->call);
    manager->call = NULL;

    /* Waiting for the next tick would delay each allocation by that much more than the last. */
    if (pool)
        call_if_due(manager, pool, plan_demand_on(manager->all->plan, pool));
}

static void make_call(struct manager *manager, struct slurm_call *call)
{
    manager->call = call;
    if (call && offload_submit(manager->all->offload, run_call, on_call_done, manager) == 0)
        return;
    slurm_destroy(call);
    manager->call = NULL;
}

/* ---- Its nodes ---- */

/* The options promise only so much. The largest node that has come is the model from then on. */
static void learn_from(const struct node_pool *pool, const struct node *node)
{
    const Pb__NodeInfo *model = pool->spec->node;
    Pb__NodePool learnt = *pool->spec;
    Pb__NodeInfo info = *node->info;

    if (learnt.measured && info.slots <= model->slots && info.memory <= model->memory)
        return;
    info.slots = learnt.measured && model->slots > info.slots ? model->slots : info.slots;
    info.memory = learnt.measured && model->memory > info.memory ? model->memory : info.memory;
    if (!learnt.measured && node->ends > 0)
        learnt.seconds = fmax(node->ends - node->connected - STARTING_SECONDS, 1);
    learnt.node = &info;
    learnt.measured = true;
    node_pool_emit(node->state, &learnt);
}

static void note_service(struct manager *manager, struct allocation *allocation)
{
    if (!allocation->has_served && !manager->trouble.text[0])
        manager->pause = 0;
    allocation->has_served = true;
}

static void release(struct manager *manager, const struct node_pool *pool,
                    struct allocation *allocation)
{
    double now = manager->all->state->now;

    for (unsigned index = 0; index < pool->spec->nodes; index++) {
        struct node *node = node_of(pool, allocation, index);

        if (node)
            node_emit(node, &(Pb__Closing){MESSAGE(closing)});
    }
    if (allocation->has_joined)
        note_service(manager, allocation);
    allocation->is_released = true;
    allocation->cancel_at = allocation->has_joined ? now + LEAVING_SECONDS : now;
    look_soon(manager);
}

/* Returns how many of its nodes are there. */
static unsigned visit_nodes(struct manager *manager, const struct node_pool *pool,
                            struct allocation *allocation)
{
    unsigned present = 0;

    for (unsigned index = 0; index < pool->spec->nodes; index++) {
        const struct node *node = node_of(pool, allocation, index);

        if (node && node->attempts)
            allocation->needed_at = manager->all->state->now;
        if (!node || !node_is_connected(node))
            continue;
        present++;
        learn_from(pool, node);
    }
    return present;
}

static void review(struct manager *manager, const struct node_pool *pool,
                   struct allocation *allocation, struct plan_demand demand)
{
    double now = manager->all->state->now;
    unsigned present = visit_nodes(manager, pool, allocation);

    if (present > 0 && !allocation->has_joined) {
        allocation->has_joined = true;
        allocation->job.stage = SLURM_RUNNING;
        allocation->needed_at = allocation->joined_at = now;
        manager->ask_at = 0;
        manager->trouble.text[0] = '\0';
    }

    /* The demand does not yet allow for what has just come, or is about to. */
    if (present > 0 &&
        now - allocation->joined_at <= (present < pool->spec->nodes ? STARTING_SECONDS : 0))
        manager->had_demand = false;
    if (present > 0 && now - allocation->joined_at > SERVING_SECONDS)
        note_service(manager, allocation);
    if (allocation->is_released)
        return;
    if (present == 0 && allocation->has_joined) {
        if (isinf(allocation->cancel_at))
            look_soon(manager);
        allocation->cancel_at = fmin(allocation->cancel_at, now + JOINING_SECONDS);
    } else if (present == 0 && allocation->job.stage == SLURM_RUNNING) {
        allocation->cancel_at = fmin(allocation->cancel_at, now + JOINING_SECONDS);
    } else {
        allocation->cancel_at = INFINITY;
    }
    if (allocation->has_joined ? demand.for_gang : demand.nodes > 0)
        allocation->needed_at = now;
    if (pool->spec->removed || now - allocation->needed_at > pool->spec->idle_seconds)
        release(manager, pool, allocation);
}

/* ---- Deciding ---- */

static unsigned count_awaited(const struct manager *manager)
{
    unsigned count = 0;

    ARRAY_EACH (allocation, &manager->allocations)
        count += !allocation->has_joined && !allocation->is_released;
    return count;
}

static unsigned free_place(const struct manager *manager)
{
    bool taken[NODE_POOL_MOST_ALLOCATIONS + 2] = {0};
    unsigned place = 1;

    ARRAY_EACH (allocation, &manager->allocations)
        if (allocation->job.place <= NODE_POOL_MOST_ALLOCATIONS)
            taken[allocation->job.place] = true;
    while (taken[place])
        place++;
    return place;
}

/* After a failure, one allocation tries before others follow. */
static bool wants_another(const struct manager *manager, const Pb__NodePool *spec, double nodes)
{
    unsigned awaited = count_awaited(manager);

    /* Work must wait for a whole tick, unless there is no node that could take it meanwhile. */
    bool is_lasting = manager->had_demand || manager->all->state->nodes.slots == 0;

    return manager->knows_queue && is_lasting && nodes > awaited * spec->nodes &&
           manager->allocations.count < spec->most &&
           awaited < (manager->pause > 0 ? 1 : spec->backlog) &&
           manager->all->state->now >= manager->ask_at;
}

static struct slurm_call *ask_for_allocation(struct manager *manager, const struct node_pool *pool)
{
    const struct pools_settings *settings = &manager->all->settings;
    struct pack heads = {0};

    settings->list_heads(settings->context, &heads);

    struct slurm_call *call =
        heads.failed ? NULL
                     : slurm_submit(pool, free_place(manager), (char *)heads.data, settings->key);
    pack_release(&heads);
    return call;
}

static struct slurm_call *look_at_queue(struct manager *manager, const struct node_pool *pool)
{
    struct slurm_call *call = slurm_list(pool);

    manager->look_at = manager->all->state->now + manager->look_step;
    manager->look_step = fmin(2 * manager->look_step, LONGEST_LOOK);
    ARRAY_EACH (allocation, &manager->allocations)
        if (call && !allocation->has_served)
            (void)array_push(&call->unexplained, allocation->job.id);
    return call;
}

static struct slurm_call *next_call(struct manager *manager, const struct node_pool *pool,
                                    struct plan_demand demand)
{
    double now = manager->all->state->now;

    ARRAY_EACH (allocation, &manager->allocations) {
        if (now >= allocation->cancel_at) {
            allocation->cancel_at = now + LEAVING_SECONDS;
            return slurm_cancel(pool, allocation->job.id);
        }
    }
    if (wants_another(manager, pool->spec, demand.nodes))
        return ask_for_allocation(manager, pool);
    if (now >= manager->look_at && (!manager->knows_queue || manager->allocations.count > 0))
        return look_at_queue(manager, pool);
    return NULL;
}

static void call_if_due(struct manager *manager, const struct node_pool *pool,
                        struct plan_demand demand)
{
    if (!manager->call)
        make_call(manager, next_call(manager, pool, demand));
}

static void publish(const struct manager *manager, const struct node_pool *pool)
{
    struct state *state = manager->all->state;
    char text[NODE_POOL_STATUS_SIZE] = "", pause[DURATION_TEXT_SIZE];
    Pb__PoolStatus status = {MESSAGE(pool_status), .name = manager->name, .text = text,
                             .pending = count_awaited(manager)};

    ARRAY_EACH (allocation, &manager->allocations) {
        status.running += allocation->has_joined;
        if (!text[0] && !allocation->has_joined && !allocation->is_released &&
            allocation->job.text[0])
            snprintf(text, sizeof text, "allocation %" PRIu64 " is %s", allocation->job.id,
                     allocation->job.text);
    }
    if (manager->trouble.text[0] && !text[0])
        snprintf(text, sizeof text, "%.440s; the pause between tries is %s", manager->trouble.text,
                 text_duration(manager->pause, pause));
    if (status.running != pool->running || status.pending != pool->pending ||
        strcmp(text, pool->status) != 0)
        state_emit(state, NULL, NULL, 0, &status);
}

/* Returns false once the pool is gone. */
static bool manage(struct manager *manager, const struct node_pool *pool)
{
    struct plan_demand demand = plan_demand_on(manager->all->plan, pool);

    ARRAY_EACH (allocation, &manager->allocations)
        review(manager, pool, allocation, demand);
    if (pool->spec->removed && !manager->call && manager->allocations.count == 0 &&
        (manager->knows_queue || manager->pause > 0)) {
        state_emit(manager->all->state, NULL, NULL, 0,
                   &(Pb__NodePool){MESSAGE(node_pool), .name = manager->name, .gone = true});
        return false;
    }
    call_if_due(manager, pool, demand);
    manager->had_demand = demand.nodes > 0;
    publish(manager, pool);
    return true;
}

static struct manager *manager_of(struct pools *pools, const struct node_pool *pool)
{
    struct manager *manager;

    LL_SEARCH_SCALAR(pools->managers, manager, id, pool->spec->id);
    if (manager || !(manager = state_alloc(pools->state, sizeof *manager)))
        return manager;
    *manager = (struct manager){.all = pools, .id = pool->spec->id, .look_step = FIRST_LOOK};
    snprintf(manager->name, sizeof manager->name, "%s", pool->spec->name);
    LL_PREPEND(pools->managers, manager);
    return manager;
}

void pools_tick(struct pools *pools)
{
    if (pools->state->recovering)
        return;
    for (struct node_pool *pool = pools->state->node_pools, *following; pool; pool = following) {
        struct manager *manager = manager_of(pools, pool);

        following = pool->next;
        if (manager && !manage(manager, pool)) {
            LL_DELETE(pools->managers, manager);
            manager_destroy(manager);
        }
    }
}

struct pools *pools_create(struct event_base *base, struct state *state, const struct plan *plan,
                           const struct pools_settings *settings)
{
    struct pools *pools = malloc(sizeof *pools);

    if (!pools)
        return NULL;
    *pools = (struct pools){*settings, state, plan, offload_create(base, NODE_POOLS_MOST), NULL};
    if (pools->offload)
        return pools;
    free(pools);
    return NULL;
}

void pools_destroy(struct pools *pools)
{
    struct manager *manager, *following;

    if (!pools)
        return;
    LL_FOREACH_SAFE (pools->managers, manager, following)
        if (!manager->call)
            manager_destroy(manager);
    offload_abandon(pools->offload);
    free(pools);
}
