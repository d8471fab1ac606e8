/* Queries that change which nodes there are: tokens, dismissals and pools. */
#include <errno.h>
#include <nettle/base64.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"
#include "dispatcher/state/node_pool.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/state/token.h"

json_t *dismiss(struct query *query)
{
    struct node *node = nodes_find(query->state, query_text(query, "node"));
    bool is_there = node && node_is_connected(node);

    if (is_there) {
        node_emit(node, &(Pb__Closing){MESSAGE(closing)});
    } else if (node && node->listed) {
        settle_all_lost(node);
        node_emit(node, &(Pb__Forgotten){MESSAGE(forgotten)});
    }
    return json_pack("{s:b}", "leaving", is_there);
}

json_t *add_token(struct query *query)
{
    Pb__Token token = {MESSAGE(token), .id = strtoull(query_text(query, "id"), NULL, 16),
                       .expires = query->state->time + query_number(query, "seconds", 0),
                       .most = (uint32_t)query_whole(query, "count", 1, NODES_MAX)};

    if (query_flag(query, "revoke_all")) {
        token.id = 0;
    } else if (token.id == 0 || token.expires <= query->state->time) {
        error_set(&query->error, EINVAL, "a token needs an id and a time");
        return NULL;
    } else if (tokens_count(query->state) >= TOKENS_MOST) {
        error_set(&query->error, EAGAIN, "%d tokens are valid, which is the limit", TOKENS_MOST);
        return NULL;
    }
    return state_emit(query->state, NULL, NULL, 0, &token) ? json_object() : NULL;
}

/* ---- Pools ---- */

static json_t *describe_pool(const struct query *query, const struct node_pool *pool)
{
    const Pb__NodePool *spec = pool->spec;
    bool may_read = query->session->trust == TRUST_ADMIN;

    return json_pack("{ss sb si si si si si so so so so}", "name", spec->name, "removed",
                     spec->removed, "running", pool->running, "pending", pool->pending, "max",
                     spec->most, "backlog", spec->backlog, "nodes", spec->nodes, "slots",
                     spec->measured ? json_integer(spec->node->slots) : json_null(), "idle",
                     json_of_number(spec->idle_seconds), "status", json_of_text(pool->status),
                     "options",
                     list_texts(spec->sbatch_options, may_read ? spec->n_sbatch_options : 0));
}

json_t *list_pools(struct query *query)
{
    json_t *list = json_array();

    NODE_POOLS_EACH (pool, query->state)
        json_append(&list, describe_pool(query, pool));
    return list;
}

/* An environment need not be UTF-8, so the NodePool travels packed. */
static Pb__NodePool *read_pool(struct query *query)
{
    const char *text = query_text(query, "pool");
    size_t size = BASE64_DECODE_LENGTH(strlen(text));
    uint8_t *bytes = arena_alloc(&query->arena, size);
    struct base64_decode_ctx decoder;
    Pb__NodePool *spec = NULL;

    base64_decode_init(&decoder);
    if (bytes && base64_decode_update(&decoder, &size, bytes, strlen(text), text))
        spec = message_unpack(&pb__node_pool__descriptor, bytes, size, &query->arena);
    if (!spec)
        error_set(&query->error, EINVAL, "the pool's description is malformed");
    return spec && node_pool_check(spec, &query->error) == 0 ? spec : NULL;
}

json_t *add_pool(struct query *query)
{
    Pb__NodePool *spec = read_pool(query);
    size_t count = 0;

    NODE_POOLS_EACH (pool, query->state)
        count++;
    if (!spec)
        return NULL;
    if (node_pools_find(query->state, spec->name)) {
        error_set(&query->error, EEXIST, "there is a pool %s already; remove it, or give a --name",
                  spec->name);
        return NULL;
    }
    if (count == NODE_POOLS_MOST) {
        error_set(&query->error, EAGAIN, "there are %d pools, which is the limit", NODE_POOLS_MOST);
        return NULL;
    }

    /* Slurm runs its nodes as the user who runs us. */
    spec->id = wire_random_id();
    spec->node->runs_root = geteuid() == 0;
    spec->node->user = spec->node->runs_root ? "" : user_own_name();
    return state_emit(query->state, NULL, NULL, 0, spec) ? json_object() : NULL;
}

json_t *remove_pool(struct query *query)
{
    const struct node_pool *pool = node_pools_find(query->state, query_text(query, "name"));

    if (!pool) {
        error_set(&query->error, ENOENT, "there is no pool %s; `vagus pool` lists them",
                  query_text(query, "name"));
        return NULL;
    }

    Pb__NodePool removed = *pool->spec;
    removed.removed = true;
    return node_pool_emit(query->state, &removed) ? json_object() : NULL;
}
