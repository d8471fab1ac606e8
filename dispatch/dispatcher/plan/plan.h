/* Decides whose turn it is, where a task goes, what is kept free, and when a job is over. It
 * receives every event, keeps its own indices up to date, and emits its decisions as events.
 *
 * Nothing here does I/O or reads a clock, so the simulator runs the same code. */
#pragma once

#include "dispatcher/state/attempt.h"
#include "dispatcher/state/node_pool.h"
#include "policy/speed.h"
#include "policy/weight.h"

#define PLAN_USUAL_SWEEP_SECONDS 0.25

/* With a standby, silent nodes may mean that this head is the one that is cut off. So it waits this
 * much longer before giving up their tasks, by which time the standby has taken over. */
enum { PLAN_TAKEOVER_SECONDS = 10 };

struct plan_settings {
    /* The interval between checks of what changes without an event: nodes that are away, jobs that
     * wait. */
    double sweep_seconds;
    bool expects_metrics; /* then users are told of nodes that lack them */
    bool without_samples; /* of the load on a job's nodes, which only its page shows */
};

/* Call it after the journal's replay, and before the Restarted event. Destroy it before the
 * state. */
struct plan *plan_create(struct state *state, const struct plan_settings *settings);
void plan_destroy(struct plan *plan);

/* Call it after events from outside. Returns when to call it even without any, on the state's
 * clock: now if it has left work undone so as not to hold up the loop, or INFINITY. */
double plan_run(struct plan *plan);

/* Fails, saying why, if the job could never run: on none of the nodes, or not within its user's
 * caps. While the cluster has no slots at all, any size is possible. */
int plan_check(const struct job *job, struct error *error);

/* The same for a gang, once its size is known. */
int plan_check_gang(const struct job *job, struct error *error);

/* Another user's job that has claimed room on a node where this one runs, or NULL. Such a job may
 * be counting on this one's time limit. */
const struct job *plan_claimant_beside(const struct job *job);

/* Whether a task of it could ever go to that node. */
bool plan_could_run(const struct job *job, const struct node *node);

/* How many more nodes of the pool the waiting work could use, and whether some of that is for a
 * gang. It looks at a bounded number of jobs. */
struct plan_demand {
    double nodes;
    bool for_gang;
};

struct plan_demand plan_demand_on(const struct plan *plan, const struct node_pool *pool);

/* The node as a policy sees it, without the fields that depend on a job. */
struct policy_node plan_view_of(const struct node *node);

/* What tasks have shown of a listed node's speed. */
struct speed *plan_speed_of(const struct node *node);

/* Whether waiting for a CPU has about halved its pace, or worse, for some seconds. */
bool plan_is_starved(const struct attempt *attempt);

/* NaN while unknown. */
double plan_seconds_left(const struct job *job);

/* ---- Ranks ---- */

struct gang_share {
    struct node *node;
    unsigned tasks;
    double weight;
};

typedef ARRAY(struct gang_share) gang_shares;

/* Where that user's MPI ranks would go now, the best node first. 0 ranks are all that fit. */
int plan_advise(struct user *user, uint32_t ranks, gang_shares *shares, struct error *error);

/* Adds a task to a running gang, and starts it on the node of that name or, for "", on the best.
 * `command` is "" for the job's own. Returns its index, or TASKS_NONE. */
uint32_t plan_add_rank(struct job *job, const char *name, const char *command, bool takes_slot,
                       struct error *error);
