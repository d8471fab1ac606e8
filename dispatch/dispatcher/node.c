#include "dispatcher/node.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "dispatcher/attempt.h"
#include "dispatcher/schedule.h"

struct node *nodes_find(const struct dispatcher *dispatcher, const char *name)
{
    struct node *node;

    HASH_FIND_STR(dispatcher->nodes.by_name, name, node);
    return node;
}

size_t nodes_count(const struct dispatcher *dispatcher)
{
    return HASH_COUNT(dispatcher->nodes.by_name);
}

struct node *nodes_at(const struct dispatcher *dispatcher, size_t index)
{
    return ((struct node **)dispatcher->nodes.by_index.data)[index];
}

const char *nodes_name(const struct dispatcher *dispatcher, uint32_t index)
{
    return index < nodes_count(dispatcher) ? nodes_at(dispatcher, index)->name : "";
}

static struct node *add(struct dispatcher *dispatcher, const char *name)
{
    struct nodes *nodes = &dispatcher->nodes;
    struct node *node = calloc(1, sizeof *node);

    if (!node)
        return NULL;
    node->dispatcher = dispatcher;
    node->index = (uint32_t)nodes_count(dispatcher);
    node->hello = (struct wire_hello){.user = "", .address = "", .network = "", .machine = ""};
    node->link_use = node->clock_skew = node->load.memory_available = NAN;
    snprintf(node->name, sizeof node->name, "%s", name);

    nodes->by_index.size = node->index * sizeof(void *);
    pack_raw(&nodes->by_index, &node, sizeof(void *));
    if (!nodes->by_index.failed)
        HASH_ADD_STR(nodes->by_name, name, node);
    if (HASH_ADD_FAILED(node)) {
        free(node);
        return NULL;
    }
    node->change = ++nodes->changes;
    DL_APPEND(nodes->by_change, node);
    return node;
}

struct node *nodes_find_or_add(struct dispatcher *dispatcher, const char *name, struct error *error)
{
    struct node *node = nodes_find(dispatcher, name);

    if (node || key_check_node_name(name, error) < 0)
        return node;
    if (nodes_count(dispatcher) == NODES_MAX)
        error_set(error, E2BIG, "the head knows %d nodes, which is its limit", NODES_MAX);
    else if (!(node = add(dispatcher, name)))
        error_no_memory(error);
    return node;
}

static void node_free(struct node *node)
{
    struct reading *reading = node->readings;

    HASH_CLEAR(hh, node->readings);
    for (struct reading *following; reading; reading = following) {
        following = reading->hh.next;
        free(reading);
    }
    pack_release(&node->packed_hello);
    free(node);
}

void nodes_release(struct dispatcher *dispatcher)
{
    struct nodes *nodes = &dispatcher->nodes;

    HASH_CLEAR(hh, nodes->by_name);
    for (struct node *node = nodes->by_change, *following; node; node = following) {
        following = node->next;
        node_free(node);
    }
    pack_release(&nodes->by_index);
}

int node_declare(struct node *node, const struct wire_hello *hello, struct error *error)
{
    struct resources resources;
    struct pack packed = {0};

    if (resources_parse(&resources, hello->resources, error) < 0)
        return -1;
    wire_pack_hello(&packed, hello);
    if (packed.failed) {
        pack_release(&packed);
        return error_no_memory(error);
    }

    struct unpack copy = unpack_from(packed.data, packed.size);
    pack_release(&node->packed_hello);
    node->packed_hello = packed;
    node->hello = wire_unpack_hello(&copy);
    node->resources = resources;
    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next)
        if (attempt->holding)
            resources_mark(&node->resources, string_list_of(&attempt->variables), true);
    return 0;
}

bool node_takes_work(const struct node *node)
{
    return node->link && !node->drained && node->aside_until == 0;
}

void node_changed(struct node *node)
{
    struct nodes *nodes = &node->dispatcher->nodes;
    unsigned slots = node_takes_work(node) ? node->hello.slots : 0;
    unsigned free_slots = slots > node->used_slots ? slots - node->used_slots : 0;

    nodes->slots = nodes->slots - node->counted_slots + slots;
    nodes->free_slots = nodes->free_slots - node->counted_free_slots + free_slots;
    node->counted_slots = slots;
    node->counted_free_slots = free_slots;

    node->change = ++nodes->changes;
    DL_DELETE(nodes->by_change, node);
    DL_APPEND(nodes->by_change, node);
    schedule_soon(node->dispatcher);
}

bool node_is_submit_host(const struct node *node)
{
    return string_list_has(string_list_of(&node->dispatcher->settings->submit_hosts), node->name);
}

const char *node_state(const struct node *node, const char **reason)
{
    *reason = "";
    if (node->revoked)
        return "revoked";
    if (!node->link) {
        *reason = node->why_absent;
        return node->absence == NODE_SILENT ? "silent" : "down";
    }
    if (node->drained) {
        *reason = node->why_drained;
        return node->attempts ? "draining" : "drained";
    }
    if (node->aside_until > 0) {
        *reason = "it fails tasks that do not fail elsewhere";
        return "set-aside";
    }
    return "up";
}

uint64_t node_usable_memory(const struct node *node)
{
    if (!node->load.fresh || node->load.memory_total == 0)
        return node->hello.memory;
    return (uint64_t)fmin((double)node->hello.memory,
                          fmax(node->load.memory_total - node->foreign_memory, 0));
}

struct policy_node node_for_policy(const struct node *node)
{
    struct policy_node state = node->load;

    if (isnan(state.memory_available))
        state.memory_total = state.memory_available = 0;
    state.slots = node->hello.slots;
    state.cores = node->hello.cores;
    state.speed = speed_value(&node->speed);
    state.busy_cpus = fmin(node->used_slots, node->hello.slots);
    state.allowed = node_takes_work(node);
    return state;
}

double node_reading(const struct node *node, const char *metric)
{
    const struct reading *reading;

    HASH_FIND_STR(node->readings, metric, reading);
    return reading && node->load.fresh ? reading->value : NAN;
}

void node_set_reading(struct node *node, const char *metric, double value)
{
    struct reading *reading;

    HASH_FIND_STR(node->readings, metric, reading);
    if (!reading && (reading = calloc(1, sizeof *reading + strlen(metric) + 1))) {
        memcpy(reading->name, metric, strlen(metric) + 1);
        HASH_ADD_STR(node->readings, name, reading);
        if (HASH_ADD_FAILED(reading)) {
            free(reading);
            return;
        }
    }
    if (reading)
        reading->value = value;
}
