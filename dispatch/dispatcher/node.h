/* A node: what its worker declared, what its metrics say, and what it has been given. A node keeps
 * its index, and its memory, for as long as the dispatcher runs. */
#pragma once

#include "base/hash.h"
#include "dispatcher/dispatcher.h"
#include "dispatcher/resources.h"
#include "policy/load.h"
#include "policy/policy.h"

enum { NODE_REASON_SIZE = 200, NODES_MAX = 65536 };

/* The latest value of a metric that some job requires. */
struct reading {
    double value;
    UT_hash_handle hh;
    char name[];
};

struct node {
    struct dispatcher *dispatcher;
    uint32_t index;
    char name[NODE_NAME_SIZE];

    /* Declared. */
    bool listed; /* false for a name that only old records have */
    struct wire_hello hello;
    struct pack packed_hello; /* what that points into */
    struct resources resources;
    double clock_skew;

    /* Its connection. */
    struct caller *caller;
    message_sender *send;
    struct link *link;   /* the caller's; both are NULL while there is none */
    uint64_t connection; /* counts them */
    char peer[ADDRESS_TEXT_SIZE];
    double connected, heard;
    enum { NODE_DROPPED, NODE_SILENT, NODE_LEFT } absence;
    char why_absent[NODE_REASON_SIZE];
    struct stint *staging; /* the jobs whose files it waits for */

    /* Kept from work. */
    bool drained, revoked;
    char why_drained[NODE_REASON_SIZE];
    unsigned failure_streak;
    double aside_until; /* 0 unless it is set aside */
    double aside_seconds;

    /* Given. */
    struct attempt *attempts;
    unsigned used_slots; /* over its slots, when tasks are sent ahead */
    unsigned suspects;   /* attempts of tasks that may kill workers */
    uint64_t reserved_memory;
    struct job *claimant; /* it is being cleared for this many tasks of this job */
    unsigned claimed_tasks;

    /* Measured. */
    struct policy_node load; /* only the fields that come from gmond */
    struct load_history load_history;
    double foreign_memory; /* bytes, as is all memory in `load` */
    double link_use;       /* percent */
    double measured;
    bool tunnelled;
    struct reading *readings;
    struct speed speed;

    uint64_t change; /* the count of all changes at its latest */
    unsigned counted_slots, counted_free_slots;
    struct node *prev, *next;
    UT_hash_handle hh;
};

#define NODES_EACH(item, dispatcher) \
    for (struct node * (item) = (dispatcher)->nodes.by_name; item; (item) = (item)->hh.next)

struct node *nodes_find(const struct dispatcher *dispatcher, const char *name);
struct node *nodes_find_or_add(struct dispatcher *dispatcher, const char *name,
                               struct error *error);
struct node *nodes_at(const struct dispatcher *dispatcher, size_t index);
size_t nodes_count(const struct dispatcher *dispatcher);
const char *nodes_name(const struct dispatcher *dispatcher, uint32_t index); /* "" for none */
void nodes_release(struct dispatcher *dispatcher);

/* Takes a worker's word for what the node has. */
int node_declare(struct node *node, const struct wire_hello *hello, struct error *error);

/* Call it after any change that may let a task start, or keep one from it. */
void node_changed(struct node *node);

bool node_takes_work(const struct node *node);
bool node_is_submit_host(const struct node *node);

/* "up", "drained" and so on. `reason` is set to why, or to "". */
const char *node_state(const struct node *node, const char **reason);

/* What tasks may reserve in all, given what others use. */
uint64_t node_usable_memory(const struct node *node);

/* With all filled in that does not depend on a job. */
struct policy_node node_for_policy(const struct node *node);

/* NaN without a fresh value. */
double node_reading(const struct node *node, const char *metric);
void node_set_reading(struct node *node, const char *metric, double value);
