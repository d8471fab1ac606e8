/* A node: what its worker declared, what its metrics say, and what it has been given. A node keeps
 * its name, its index and its memory for as long as the state lasts. */
#pragma once

#include "base/hash.h"
#include "base/net/address.h"
#include "control/key.h"
#include "dispatcher/state/resources.h"
#include "dispatcher/state/state.h"

/* A share of slots is a multiple of this, so that sums of them are exact. */
#define LEAST_SHARE (1.0 / 64)

/* Rounds up to one. 0 stays 0. */
double share_of(double slots);

enum { NODE_REASON_SIZE = 200, NODES_MAX = 65536, NODE_FRESH_SECONDS = 8 };

/* These numbers are stored. */
enum node_presence {
    NODE_CONNECTED = 0,
    NODE_DROPPED = 1,
    NODE_SILENT = 2,
    NODE_LEFT = 3,
    NODE_MISSING = 4, /* since the head's restart */
};

/* From gmond. Memory is in bytes, and what is unknown is 0 unless it says otherwise. */
struct node_load {
    double usable_cores, foreign_runnable;
    double memory_total, foreign_memory, memory_pressure;
    double memory_available; /* NaN if unknown */
    double io_pressure;
    double link_speed, link_bytes;
    double link_use; /* percent; NaN if unknown */
};

#define METRIC_FOREIGN_RUNNABLE "node_foreign_runnable"

/* The names of the metrics behind a node_load, from index 0; then NULL. */
const char *node_load_metric(size_t index);

struct node {
    struct state *state;
    uint32_t index;

    /* What decides whether a task fits comes first, since the plan reads it for many nodes. */
    enum node_presence presence;
    bool listed; /* false for a name that only old records have */
    bool drained, revoked;
    bool backlogged;   /* its worker holds too many results that are not yet safe */
    bool fresh;        /* its metrics */
    bool paused;       /* for its owner */
    bool closing;      /* it is leaving for good */
    double ends;       /* on the state's clock: when it will; or 0 */
    double lifetime;   /* in place of that, for the model of a pool's nodes */
    double used_slots; /* over its slots, when tasks are sent ahead or have grown */
    double free_slots; /* 0 unless it takes work, as are the next two */
    unsigned counted_slots;
    uint64_t counted_memory;
    unsigned tasks, resized_tasks; /* that hold slots; those that hold other than they declare */
    unsigned exclusive_tasks;
    uint64_t reserved_memory;
    double aside_until; /* 0 unless it is set aside */
    const Pb__NodeInfo *info;
    struct node_plan *plan; /* the plan's */
    struct node *prev_free, *next_free;
    struct node_load load;
    double measured;
    bool tunnelled; /* its worker forwards its gmond's datagrams */

    struct attempt *attempts;
    unsigned suspects; /* attempts of tasks that may kill workers */
    double forgiven;   /* failures before this do not count against it */

    uint64_t connection; /* counts them */
    double connected;
    double last_heard; /* while it is away */
    double clock_skew;
    bool is_of_head; /* it has proved that it has the cluster's key */
    char peer[ADDRESS_TEXT_SIZE];
    char why_absent[NODE_REASON_SIZE], why_drained[NODE_REASON_SIZE];

    uint64_t change; /* the count of all changes at its latest */
    struct node *prev, *next;
    UT_hash_handle hh;
    char name[NODE_NAME_SIZE];
    struct worker *worker; /* of the part that talks to workers, as is the next */
    double enrolled_until; /* its name is kept for the machine that has just got its key */
    struct resources resources;
};

#define NODES_EACH(item, state) \
    for (struct node * (item) = (state)->nodes.by_name; item; (item) = (item)->hh.next)
#define FREE_NODES_EACH(item, state) \
    for (struct node * (item) = (state)->nodes.free; item; (item) = (item)->next_free)

struct node *nodes_find(const struct state *state, const char *name);

/* A node that is not listed is the same as none, so anyone may call this. */
struct node *nodes_find_or_add(struct state *state, const char *name, struct error *error);
void nodes_release(struct state *state);

/* The first node that changed after `change`, or NULL. The later ones follow it by `next`. */
struct node *nodes_changed_since(const struct state *state, uint64_t change);

bool node_emit(struct node *node, const void *message);

bool node_is_connected(const struct node *node);
bool node_takes_work(const struct node *node);

/* "up", "drained" and so on. `reason` is set to why, or to "". */
const char *node_state(const struct node *node, const char **reason);

/* What tasks may reserve in all, given what others use. */
uint64_t node_usable_memory(const struct node *node);

/* For events. */
bool node_set_info(struct node *node, const Pb__NodeInfo *info);
