/* Nodes that the head asks of Slurm while work waits. What one of them would be like is a node that
 * is in no table, so the plan can judge it as it does any other. */
#pragma once

#include "dispatcher/state/node.h"

enum { NODE_POOLS_MOST = 64, NODE_POOL_NAME_SIZE = 33, NODE_POOL_STATUS_SIZE = 512 };
enum { NODE_POOL_MOST_ALLOCATIONS = 1024, NODE_POOL_MOST_NODES = 1024 };

struct node_pool {
    Pb__NodePool *spec;
    struct node model;
    unsigned running, pending; /* allocations */
    char status[NODE_POOL_STATUS_SIZE];
    struct node_pool *next;
};

#define NODE_POOLS_EACH(item, state) \
    for (struct node_pool * (item) = (state)->node_pools; item; (item) = (item)->next)

struct node_pool *node_pools_find(const struct state *state, const char *name);

/* Refuses one that is malformed or past a limit. */
int node_pool_check(const Pb__NodePool *spec, struct error *error);

/* `changed` may point into the pool's present description, which the event replaces. */
bool node_pool_emit(struct state *state, const Pb__NodePool *changed);

/* POOL-PLACE-INDEX. Each allocation takes the lowest free place, from 1, so names come again and
 * neither the head's nodes nor gmetad's RRDs grow without end. */
void node_pool_name_node(const struct node_pool *pool, unsigned place, unsigned index,
                         char name[NODE_NAME_SIZE]);
