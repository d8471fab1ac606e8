#include "dispatcher/state/node.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <utlist.h>

#include "dispatcher/state/apply.h"

static const Pb__NodeInfo NOTHING_DECLARED = {MESSAGE(node_info), .user = "", .address = "",
                                              .network = "", .machine = ""};

double share_of(double slots)
{
    return ceil(fmin(fmax(slots, 0), WIRE_MAX_SLOTS) / LEAST_SHARE) * LEAST_SHARE;
}

struct node *nodes_find(const struct state *state, const char *name)
{
    struct node *node;

    HASH_FIND_STR(state->nodes.by_name, name, node);
    return node;
}

static struct node *add(struct state *state, const char *name)
{
    struct nodes *nodes = &state->nodes;
    struct node *node = malloc(sizeof *node);

    if (!node)
        return NULL;
    *node = (struct node){.state = state,
                          .index = (uint32_t)nodes->by_index.count,
                          .presence = NODE_DROPPED,
                          .info = &NOTHING_DECLARED,
                          .load = {.memory_available = NAN, .link_use = NAN},
                          .clock_skew = NAN};
    snprintf(node->name, sizeof node->name, "%s", name);
    if (array_reserve(&nodes->by_index, node->index + 1) == 0)
        HASH_ADD_STR(nodes->by_name, name, node);
    if (HASH_ADD_FAILED(node)) {
        free(node);
        return NULL;
    }
    nodes->by_index.items[nodes->by_index.count++] = node;
    node->change = ++nodes->changes;
    DL_APPEND(nodes->by_change, node);
    return node;
}

struct node *nodes_find_or_add(struct state *state, const char *name, struct error *error)
{
    struct node *node = nodes_find(state, name);

    if (node || key_check_node_name(name, error) < 0)
        return node;
    if (state->nodes.by_index.count == NODES_MAX)
        error_set(error, E2BIG, "the head knows %d nodes, which is its limit", NODES_MAX);
    else if (!state_check(state, (node = add(state, name)) != NULL))
        error_no_memory(error);
    return node;
}

static void free_info(struct node *node)
{
    if (node->info != &NOTHING_DECLARED)
        message_free((void *)node->info);
}

bool node_set_info(struct node *node, const Pb__NodeInfo *info)
{
    Pb__NodeInfo *copy = message_clone(info);

    if (!state_check(node->state, copy))
        return false;
    free_info(node);
    node->info = copy;
    return true;
}

void nodes_release(struct state *state)
{
    HASH_CLEAR(hh, state->nodes.by_name);
    ARRAY_EACH (node, &state->nodes.by_index) {
        free_info(*node);
        free(*node);
    }
    array_release(&state->nodes.by_index);
}

struct node *nodes_changed_since(const struct state *state, uint64_t change)
{
    struct node *first = state->nodes.by_change;

    if (!first || first->change > change)
        return first;

    struct node *unchanged = first->prev; /* the first node's is the last */
    while (unchanged->change > change)
        unchanged = unchanged->prev;
    return unchanged->next;
}

void node_changed(struct node *node)
{
    struct nodes *nodes = &node->state->nodes;
    unsigned slots = node_takes_work(node) ? node->info->slots : 0;
    uint64_t memory = slots > 0 ? node_usable_memory(node) : 0;
    double free_slots = fmax(slots - node->used_slots, 0);

    if (free_slots > 0 && node->free_slots == 0) {
        DL_APPEND2(nodes->free, node, prev_free, next_free);
        nodes->free_count++;
    } else if (free_slots == 0 && node->free_slots > 0) {
        DL_DELETE2(nodes->free, node, prev_free, next_free);
        nodes->free_count--;
    }
    nodes->slots = nodes->slots - node->counted_slots + slots;
    nodes->memory = nodes->memory - node->counted_memory + memory;
    nodes->free_slots += free_slots - node->free_slots;
    node->counted_memory = memory;
    node->counted_slots = slots;
    node->free_slots = free_slots;

    node->change = ++nodes->changes;
    DL_DELETE(nodes->by_change, node);
    DL_APPEND(nodes->by_change, node);
}

bool node_emit(struct node *node, const void *message)
{
    return state_emit(node->state, NULL, node, 0, message);
}

bool node_is_connected(const struct node *node)
{
    return node->presence == NODE_CONNECTED;
}

bool node_takes_work(const struct node *node)
{
    return node_is_connected(node) && !node->drained && !node->backlogged && !node->paused &&
           !node->closing && node->aside_until == 0;
}

const char *node_state(const struct node *node, const char **reason)
{
    *reason = "";
    if (node->revoked)
        return "revoked";
    if (!node_is_connected(node)) {
        *reason = node->why_absent;
        return node->presence == NODE_SILENT ? "silent" : "down";
    }
    if (node->closing) {
        *reason = "it is leaving for good";
        return "draining";
    }
    if (node->drained) {
        *reason = node->why_drained;
        return node->attempts ? "draining" : "drained";
    }
    if (node_takes_work(node))
        return "up";
    if (node->paused) {
        *reason = "its owner needs it";
        return "paused";
    }
    *reason = node->backlogged ? "it holds many results that the head has yet to store"
                               : "it fails tasks that do not fail elsewhere";
    return "set-aside";
}

uint64_t node_usable_memory(const struct node *node)
{
    if (!node->fresh || node->load.memory_total == 0)
        return node->info->memory;
    return (uint64_t)fmin((double)node->info->memory,
                          fmax(node->load.memory_total - node->load.foreign_memory, 0));
}
