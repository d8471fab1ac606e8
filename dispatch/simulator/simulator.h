/* The dispatcher's own state and plan, on made-up machines and a made-up clock.
 *
 * It stands in for the workers, the clients and the store, and tells the state what they would, by
 * the same events. The plan so learns only what a dispatcher does: late metrics, and what workers
 * report of their tasks. Messages take no time, and tasks print nothing.
 *
 * What a client or an administrator does, such as a cancel or a drain, is done to simulator_state
 * between two runs. A failed allocation makes the next run fail with ENOMEM. */
#pragma once

#include "dispatcher/plan/plan.h"
#include "simulator/machine.h"

struct simulator_settings {
    double sweep_seconds; /* 0 for the dispatcher's */
    double half_life;     /* 0 for the dispatcher's default */
    double metrics_delay; /* seconds */
    bool without_metrics;
    bool measures; /* workers report on running tasks, and on more than CPU time. That is slower */
    double server_capacity; /* tasks that the cluster's one server serves at full pace */
    bool keeps_ended_jobs;  /* in the state, rather than archiving them at once */
    bool keeps_journal;

    /* Called once for each attempt, as it is assigned. */
    struct behaviour (*behave)(void *context, const struct attempt *attempt);

    /* The rest are optional. A node's foreign runnable threads at `time`, which stay so `until`. */
    double (*foreign)(void *context, size_t node, double time, double *until);

    /* The bytes in the files that a task names. */
    uint64_t (*size)(void *context, uint64_t job, uint32_t index);

    /* Hears every event, after the plan. It must not apply any. */
    void (*changed)(void *context, const struct change *change);

    /* Called whenever the plan has nothing more to do at this instant. */
    void (*rested)(void *context);

    void *context;
};

/* The clock starts at 0. */
struct simulator *simulator_create(const struct simulator_settings *settings);
void simulator_destroy(struct simulator *simulator);

/* These two last until a restart. */
struct state *simulator_state(const struct simulator *simulator);
struct plan *simulator_plan(const struct simulator *simulator);

/* Does all that is due up to that time. */
int simulator_run_until(struct simulator *simulator, double time);

/* Runs until every job has ended. Fails with EDEADLK if jobs are left and nothing runs for hours.
 */
int simulator_finish(struct simulator *simulator);

/* ---- Nodes ---- */

/* It joins at once. Nodes are named n1, n2 and so on, and have the indices 0, 1 and so on. */
int simulator_add_node(struct simulator *simulator, struct machine_spec spec);

/* The node's worker dies with its tasks; and a new one joins. */
void simulator_crash_node(struct simulator *simulator, size_t node);
void simulator_revive_node(struct simulator *simulator, size_t node);

/* From now on, others use that many bytes of the node. Its metrics say so at once. */
void simulator_set_foreign_memory(struct simulator *simulator, size_t node, double bytes);

/* ---- Jobs ---- */

/* The spec needs no `base`, token, folder or command. Returns the job's id; or 0, saying why, if a
 * dispatcher's plan would refuse it. Ids count from 1, and `after` must name earlier ones. */
uint64_t simulator_submit(struct simulator *simulator, const char *user, Pb__JobSpec spec,
                          uint32_t tasks, struct error *error);

/* What the history has of a job. Times are on the simulator's clock, and NaN until then. */
struct job_history {
    double submitted, started, ended;
    enum job_state verdict; /* JOB_WAITING until its end */
    uint32_t succeeded, failed;
};

const struct job_history *simulator_history(const struct simulator *simulator, uint64_t job);

/* ---- The journal, with `keeps_journal` ---- */

/* Its events, from index 0; then NULL. */
const Pb__Event *simulator_journal(const struct simulator *simulator, size_t index);

/* The dispatcher is killed, and a new one starts from the journal. The workers come back. */
int simulator_restart(struct simulator *simulator);
