/* Decides which node takes a job's next task. Pure: no I/O and no clock, so the dispatcher, the
 * farm and the simulator all drive the same code. Times are seconds on any one clock.
 *
 * Tasks stay in the caller's queue. Its loop is:
 *
 *     while (left > 0 && policy_pick(policy, &demand, &pick)) {
 *         run = policy_start(policy, &pick, task, now);
 *         policy_set_node(policy, pick.node, &state);     with less room, more busy_cpus
 *     }
 *
 * and it runs again when a task ends, a node changes, or pick.ask_again comes. A call costs
 * O(log nodes), apart from a static split. */
#pragma once

#include "policy/reason.h"
#include "policy/speed.h"
#include "policy/weight.h"

/* These numbers are stored: add at the end. */
enum policy_kind { POLICY_ADAPTIVE, POLICY_STATIC, POLICY_WRR, POLICY_PULL };

/* Returns -1 with errno EINVAL for an unknown name. */
int policy_kind_parse(const char *name, enum policy_kind *kind);
const char *policy_kind_name(enum policy_kind kind);

/* Whether it assigns ("deals") tasks to the nodes ahead of time, as static and wrr do. */
bool policy_kind_deals(enum policy_kind kind);

struct policy_settings {
    enum policy_kind kind;
    double cpus;  /* that each task takes; 0 means 1 */
    bool network; /* also weigh nodes by free link capacity */

    /* Optional: keeps the job off nodes that the policy would take. A pick costs a call for each
     * node that it passes over. */
    bool (*accepts)(void *context, size_t node);
    void *context;
};

/* Start it zeroed. */
struct policy_demand {
    double now;
    size_t left;       /* tasks that wait, this one included */
    bool more_to_come; /* the job's list is not complete */
    size_t batch;      /* the most tasks to send as one run; 0 means 1 */
    bool avoiding;     /* a retry: keep off `avoid`, unless the job has no other node */
    size_t avoid;
};

struct policy_pick {
    size_t node;
    size_t tasks; /* from 1 to demand.batch */
    struct policy_reason reason;
    double ask_again; /* after a refusal, when time alone may change it; else INFINITY */
};

struct policy;
struct policy_run; /* a task, or a batch, on a node; policy_end, _lose or _destroy frees it */

struct policy *policy_create(const struct policy_settings *settings);

/* A policy for one more job with the same needs, and so the same kind, `cpus` and `network`. It
 * shares the nodes and their ranking with `other`, and so costs the same however many there are.
 * `other` must be NULL for a kind that deals, and nothing is shared then. They may be destroyed in
 * any order. */
struct policy *policy_create_like(struct policy *other, const struct policy_settings *settings);
void policy_destroy(struct policy *policy);

/* Nodes are dense indices; those not yet described are not allowed. The policy changes none of the
 * state itself: call this after each start and end. A node that is no longer allowed gives back its
 * share. Fails only for lack of memory, with a node beyond all earlier ones. */
int policy_set_node(struct policy *policy, size_t node, const struct policy_node *state);

/* Returns false, with the reason, when no task should start now. A pick reserves nothing until
 * policy_start. */
bool policy_pick(struct policy *policy, const struct policy_demand *demand,
                 struct policy_pick *pick);

/* For a job with no task waiting: the `task` of a run that a second copy at `pick` would overtake,
 * or NULL. Start the copy with policy_start before any other call. A task is copied once. */
void *policy_pick_straggler(struct policy *policy, double now, struct policy_pick *pick);

/* `task` is the caller's. For a task found running after a restart, make up a pick with its node.
 * Returns NULL for lack of memory; policy_end and policy_lose accept that. */
struct policy_run *policy_start(struct policy *policy, const struct policy_pick *pick, void *task,
                                double now);

/* The run succeeded. Learns the job's task length and, unless it is NULL, the node's `speed`.
 * `cpu_seconds` is negative if unknown. */
void policy_end(struct policy *policy, struct policy_run *run, double wall_seconds,
                double cpu_seconds, struct speed *speed);

/* The run failed, was lost or was cancelled, so its length teaches nothing. */
void policy_lose(struct policy *policy, struct policy_run *run);

/* Mean wall seconds of recent tasks, and seconds until the job ends. Negative while unknown. */
double policy_task_seconds(const struct policy *policy);
double policy_time_left(const struct policy *policy, size_t left, double now);
