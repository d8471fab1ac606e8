#include "dispatcher/state/node_pool.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "dispatcher/state/apply.h"

struct node_pool *node_pools_find(const struct state *state, const char *name)
{
    NODE_POOLS_EACH (pool, state)
        if (strcmp(pool->spec->name, name) == 0)
            return pool;
    return NULL;
}

int node_pool_check(const Pb__NodePool *spec, struct error *error)
{
    const char *name = text_of(spec->name);
    struct resources resources;

    if (strlen(name) >= NODE_POOL_NAME_SIZE || key_check_node_name(name, NULL) < 0)
        return error_set(
            error, EINVAL,
            "\"%.100s\" cannot name a pool: use up to %d letters, digits, '.', '-' and '_'", name,
            NODE_POOL_NAME_SIZE - 1);
    if (spec->most < 1 || spec->most > NODE_POOL_MOST_ALLOCATIONS || spec->nodes < 1 ||
        spec->nodes > NODE_POOL_MOST_NODES)
        return error_set(error, EINVAL, "a pool has 1 to %d allocations, of 1 to %d nodes",
                         NODE_POOL_MOST_ALLOCATIONS, NODE_POOL_MOST_NODES);
    if (spec->backlog < 1 || !(spec->idle_seconds >= 0) || !(spec->seconds >= 0) ||
        !wire_info_is_sound(spec->node) || spec->node->slots == 0)
        return error_set(error, EINVAL, "the pool's description is malformed");
    return resources_parse(&resources, spec->node->resources, spec->node->n_resources, error);
}

bool node_pool_emit(struct state *state, const Pb__NodePool *changed)
{
    Pb__NodePool *copy = message_clone(changed);
    bool applied = state_check(state, copy) && state_emit(state, NULL, NULL, 0, copy);

    message_free(copy);
    return applied;
}

void node_pool_name_node(const struct node_pool *pool, unsigned place, unsigned index,
                         char name[NODE_NAME_SIZE])
{
    snprintf(name, NODE_NAME_SIZE, "%s-%u-%u", pool->spec->name, place, index);
}

static void destroy(struct state *state, struct node_pool *pool)
{
    LL_DELETE(state->node_pools, pool);
    message_free(pool->spec);
    free(pool);
}

void node_pools_release(struct state *state)
{
    while (state->node_pools)
        destroy(state, state->node_pools);
}

bool apply_node_pool(struct state *state, struct change *change)
{
    const Pb__NodePool *event = change->event->node_pool;
    struct node_pool *pool = node_pools_find(state, text_of(event->name));

    if (event->gone && pool)
        destroy(state, pool);
    if (event->gone || node_pool_check(event, NULL) < 0)
        return event->gone && pool;

    Pb__NodePool *spec = message_clone(event);
    if (spec && !pool && (pool = state_alloc(state, sizeof *pool)))
        LL_APPEND(state->node_pools, pool);
    if (!state_check(state, spec && pool)) {
        message_free(spec);
        return false;
    }
    message_free(pool->spec);
    pool->spec = spec;
    pool->model = (struct node){.state = state,
                                .presence = NODE_DROPPED,
                                .listed = !spec->removed,
                                .lifetime = spec->seconds,
                                .info = spec->node};
    node_pool_name_node(pool, 1, 0, pool->model.name);
    resources_parse(&pool->model.resources, spec->node->resources, spec->node->n_resources, NULL);
    return true;
}

bool apply_pool_status(struct state *state, struct change *change)
{
    const Pb__PoolStatus *status = change->event->pool_status;
    struct node_pool *pool = node_pools_find(state, text_of(status->name));

    if (!pool)
        return false;
    pool->running = status->running;
    pool->pending = status->pending;
    snprintf(pool->status, sizeof pool->status, "%s", text_of(status->text));
    return true;
}
