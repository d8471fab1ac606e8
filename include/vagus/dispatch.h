/* Work spread by load: task farms, and advice for programs that place their work themselves.
 *
 * Errors and timeouts are as in vagus/runtime.h.
 *
 * Threads: a farm, or an advice, belongs to one thread at a time. A task's function runs in the
 * thread that called vagus_farm_start. */
#pragma once

#include <stdint.h>

#include "vagus/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Farms ----
 * Every rank makes the farm, registers its functions and starts it. Rank 0, the leader, then
 * submits tasks and takes results, while the others run them. A task may run more than once, when
 * a rank is lost, but has one result. */

struct vagus_farm;
struct vagus_task;

/* Joins the job as vagus_init does, with the same flags. This farm grows while tasks wait: it runs
 * the program again beside the leader, in place of each lost rank, and on nodes that join. */
struct vagus_farm *vagus_farm_create(unsigned flags);

/* A farm of a group's living members, which all make this call. It does not grow. */
struct vagus_farm *vagus_farm_over(struct vagus_group *group);

/* Accepts NULL. At the leader it cancels what is left, and waits for the functions that run. */
void vagus_farm_destroy(struct vagus_farm *farm);

/* `input` is aligned to 8 bytes, and lasts for the call. What it returns is the result's `status`.
 */
typedef int vagus_function(struct vagus_task *task, const void *input, size_t size, void *context);

/* These three come before vagus_farm_start. Only the leader's policy and weights count. */
int vagus_farm_register(struct vagus_farm *farm, const char *name, vagus_function *function,
                        void *context);

/* "adaptive", "wrr", "pull" or "static". The default is $VAGUS_POLICY, else the first. */
int vagus_farm_set_policy(struct vagus_farm *farm, const char *policy);

/* Stands in for the capacity of each rank on that node, or with NULL on every other node. A rank
 * of weight 0 gets no tasks. */
int vagus_farm_set_weight(struct vagus_farm *farm, const char *node, double weight);

enum { VAGUS_FARM_SERVED = 0, VAGUS_FARM_LEADER = 1 };

/* Returns VAGUS_FARM_LEADER at rank 0, once the others are ready. They run tasks inside this call,
 * and return VAGUS_FARM_SERVED when the leader destroys the farm, or -1 if it is lost. */
int vagus_farm_start(struct vagus_farm *farm);

/* Limits the run time of each task that the leader submits from now on. The default is
 * VAGUS_FOREVER. Past its limit a task counts as cancelled for vagus_task_is_cancelled, and its
 * outcome is VAGUS_TASK_TIMED_OUT. If the function has not returned a second later, its rank ends
 * itself with SIGKILL; for MPI, see vagus/mpi.h.
 *
 * The leader never runs such a task. With no rank to run it, vagus_farm_next fails with EDEADLK. */
int vagus_farm_set_time_limit(struct vagus_farm *farm, double seconds);

/* Copies the input, and returns the task's number, which counts from 0. Tasks and results move
 * only during the leader's calls. With no other rank left, vagus_farm_next runs them itself. */
int64_t vagus_farm_submit(struct vagus_farm *farm, const char *function, const void *input,
                          size_t size);

enum vagus_outcome {
    VAGUS_TASK_RAN = 0,
    VAGUS_TASK_FATAL = 1,     /* given up, after three ranks were lost while they ran it */
    VAGUS_TASK_UNKNOWN = 2,   /* the rank that got it had not registered its function */
    VAGUS_TASK_TIMED_OUT = 3, /* it ran past its time limit, and has no output */
    VAGUS_TASK_NO_WORKER = 4  /* its pool can start none */
};

/* The library owns it and may add fields at its end. It lasts until the next vagus_farm_next. */
struct vagus_result {
    int64_t task;
    enum vagus_outcome outcome;
    int status; /* -1 unless it ran */
    const void *input;
    size_t input_size;
    const void *output; /* aligned to 8 bytes, as `input` is */
    size_t output_size;
    const char *node;
    int rank; /* those that the farm has added count on from the first ones */
    int attempts;
    const char *why; /* in a pool: how its last worker died, or why none starts; else "" */
};

/* Results come as their tasks end. Returns 1 with one, or 0 when no task is left. */
int vagus_farm_next(struct vagus_farm *farm, double timeout, const struct vagus_result **result);

#define VAGUS_ALL_TASKS INT64_C(-1)

/* A cancelled task has no result. Returns how many tasks that came to: 0 for one whose result has
 * been taken. */
int64_t vagus_farm_cancel(struct vagus_farm *farm, int64_t task);

/* The ranks that take tasks now. */
int vagus_farm_workers(const struct vagus_farm *farm);

/* ---- Inside a task's function ---- */

/* Adds to the task's output. */
int vagus_task_reply(struct vagus_task *task, const void *output, size_t size);

int64_t vagus_task_number(const struct vagus_task *task);

/* Lets a long task stop early, also at its time limit. It is cheap enough for an inner loop. */
int vagus_task_is_cancelled(struct vagus_task *task);

/* ---- Advice ---- */

/* The library owns it and may add fields at its end. It lasts until the next refresh. */
struct vagus_node {
    const char *name;
    const char *address;
    int up;       /* whether it takes work */
    int measured; /* whether it has fresh metrics; if not, its weight is its capacity */
    int slots, used_slots;
    double cores;
    double foreign;       /* runnable threads that are not Vagus's tasks */
    double speed;         /* 1 is usual */
    double weight;        /* cores' worth of work that it can give; 0 unless it is up */
    uint64_t memory_free; /* bytes that tasks could still reserve */
};

struct vagus_advice;

/* Asks the cluster whose state is in `folder`, or with NULL the one that `vagus nodes` finds. If
 * none is named and none is found, the one node is this machine. */
struct vagus_advice *vagus_advice_create(const char *folder);
void vagus_advice_destroy(struct vagus_advice *advice);

/* Asks again. A node keeps its index, and new ones come last. */
int vagus_advice_refresh(struct vagus_advice *advice);

int vagus_advice_count(const struct vagus_advice *advice);
const struct vagus_node *vagus_advice_node(const struct vagus_advice *advice, int index);

/* The next node's index by smooth weighted round-robin. Fails with EAGAIN while none is up. */
int vagus_advice_pick(struct vagus_advice *advice);

/* Shares out `items` by weight, one share for each node. They sum to `items`. */
int vagus_advice_split(const struct vagus_advice *advice, size_t items, size_t *shares);

/* The same among `count` processes that already run, the i-th on the node named nodes[i]. If some
 * name is not a node's, they get equal shares. */
int vagus_advice_split_among(const struct vagus_advice *advice, const char *const *nodes, int count,
                             size_t items, size_t *shares);

/* A collective: every rank gets the same counts, by load, ready for vagus_scatterv. */
int vagus_weighted_counts(struct vagus_group *group, size_t items, size_t *counts);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
