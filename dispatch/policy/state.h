/* The inside of a policy, shared by the files of this folder alone. */
#pragma once

#include "base/array.h"
#include "policy/length.h"
#include "policy/policy.h"
#include "policy/ranking.h"

struct node {
    struct policy_node state;
    double weight;     /* under this policy; 0 if its jobs cannot use the node */
    size_t running;    /* of all the policies that share it */
    double free_since; /* in events, to put free nodes in order */
    double rate;       /* its part of node_set.total_rate */

    size_t queued;   /* static and wrr: tasks dealt to it and not started */
    double moved_at; /* when a task last started here */
    bool stuck;      /* wrr: out of the rotation until a task ends here */
};

/* What the policies of jobs with equal needs share. */
struct node_set {
    size_t policies;
    ARRAY(struct node) nodes;
    size_t usable_nodes;
    double best_link;
    double events;
    struct ranking free; /* usable nodes with room, the next to take a task first */
    double total_rate;   /* of all runs, were they to wait for nothing but a CPU */
};

struct policy_run {
    void *task;
    size_t node;
    size_t tasks;
    size_t place; /* in policy.runs */
    double started;
    double cpu_share; /* at the start */
    bool copied;      /* it has a second copy, or is one */
};

/* The last decision to leave free slots idle. */
struct sparing {
    double pace; /* of the best of them */
    size_t left;
    double until;
};

struct policy {
    struct policy_settings settings;
    struct node_set *set;
    struct length length;
    ARRAY(struct length_latest) latest; /* by node */

    ARRAY(struct policy_run *) runs;
    struct sparing sparing;
    size_t straggler_cursor;
    struct policy_run *straggler; /* the last one offered */

    struct wrr *rotation;
    struct ranking ready; /* nodes with room and a queue */
    size_t queued;
};

/* node.c: the best node of the ranking that the job accepts, other than `except`. */
size_t node_best(const struct policy *policy, const struct ranking *ranking, size_t except);

/* node.c: brings the weight and the rankings in line with the node's fields. */
void node_refresh(struct policy *policy, size_t index);

/* node.c: the pace of a task beside an idle node of usual speed, with `extra` more tasks there. */
double node_pace(const struct policy *policy, const struct node *node, unsigned extra);

/* node.c: the part of a core that each task gets, with `extra` more tasks there. */
double node_cpu_share(const struct policy *policy, const struct node *node, unsigned extra);

/* node.c: 1, or less for a lack of memory or of a link that the job needs. */
double node_health(const struct policy *policy, const struct node *node);

/* node.c: the reason for taking the node, or for passing it over. */
struct policy_reason node_reason(const struct policy *policy, size_t index,
                                 enum policy_cause cause);

/* queues.c: deals waiting tasks to the nodes' queues. Returns when to try again. */
double queues_deal(struct policy *policy, const struct policy_demand *demand);

/* tail.c: whether busy slots would finish all the waiting tasks before `node` finished one. If so,
 * sets when to think again. */
bool tail_should_wait(struct policy *policy, const struct policy_demand *demand, size_t node,
                      double *ask_again);
