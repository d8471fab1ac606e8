/* The plan's own data, private to this folder. It is attached to the state's jobs, users, nodes and
 * needs, and is rebuilt after a restart. */
#pragma once

#include "dispatcher/plan/expect.h"
#include "dispatcher/plan/heap.h"
#include "dispatcher/plan/plan.h"
#include "policy/load.h"
#include "policy/policy.h"

enum queue_status {
    QUEUE_AWAKE,
    /* The others are parked: a pass does not look at them until something wakes them. */
    QUEUE_FULL,     /* the nodes that it could use have no room for it */
    QUEUE_HESITANT, /* its policy would rather wait than take the room that there is */
    QUEUE_UNUSABLE, /* no node would take it even if all our tasks ended */
    QUEUE_STATUSES
};

/* From a job's submission to its end. */
struct job_plan {
    struct heap_item in_queue; /* or among the deferred */
    struct job *job;
    struct queue *queue;   /* NULL unless it has tasks that only lack a place */
    struct job_turns *own; /* NULL until it is first served, so that waiting takes little memory */
    bool deferred;
};

struct job_turns {
    /* Its place in line: behind the jobs up to that id, and behind those whose turn was earlier. */
    uint64_t behind_job, turn;

    struct policy *policy;
    bool deals; /* then the policy has nodes of its own, and these two are for them */
    uint64_t seen_change;
    double recheck_at; /* if some were left out for their failures; else 0 */

    /* For the pick that is being made. */
    unsigned ahead_per_slot;
    bool sparing_claims; /* even those that do not bind it */
    bool placing_suspect;
    enum { PREFER_NONE, PREFER_NEAR, PREFER_UNASKED } preference; /* see nearness.h */
    uint64_t only_under_memory; /* if set, nodes with that much are left for a larger task */

    uint32_t next_task;   /* that it last tried to start */
    uint32_t expected_of; /* that task, and the state's count of events, when this was worked out */
    uint64_t expected_at;
    double expected_time;
    struct expectation expected;
    struct longest_first *longest_first; /* or NULL */

    struct nearness *nearness; /* or NULL */
    double asked_at;           /* when a node was last asked whether it has the folder */
    uint64_t loan;             /* the attempt whose slots it may borrow; or 0 */

    struct claim *claim;
    double claiming_since; /* or NaN */

    bool told_blind;
    bool saw_bad_streak;
    bool found_unfit; /* some node, since its last review */
    double next_sample;
    struct job_turns *prev, *next; /* while it may copy stragglers */
    struct job *job;
};

enum { LATELY_SERVED = 8 };

struct user_plan {
    struct user *user;
    item_heap queues[QUEUE_STATUSES];
    struct queue *parked;                /* a list, in the order in which sweeps come to them */
    struct queue *served[LATELY_SERVED]; /* the latest first; or NULL */
    uint64_t turn;                       /* when they last got a slot, on the plan's count */
    uint64_t capped_in_pass;             /* the last one in which they were at their cap */
    double recent, recent_at;
    double stalled_slots;          /* for the search for deadlocks */
    struct job *claimant;          /* their one job that waits with a claim */
    struct job *wanting;           /* a job that is to claim room before another job takes any */
    struct user_plan *prev, *next; /* while they have queues */
};

struct node_plan {
    struct claim *claim;
    unsigned claimed_tasks;
    double clear_by; /* when it should have room for those; NaN if that is out of date */
    enum { NODE_QUIET, NODE_FREED, NODE_ADMITS_MORE } news; /* for parked queues */
    bool watched; /* it is among the plan's troubled nodes */

    double runnable;    /* threads of its tasks, lately */
    double short_until; /* of memory, since a task gave way there */
    unsigned incoming;  /* tasks that are being moved there */
    struct owner_watch {
        bool listed, busy;
        double since; /* busy, or quiet */
        double paused_at;
    } owner;

    struct speed speed;
    struct load_history load_history;
    double foreign_new;

    const struct user *accuser; /* whose job failed there last, since anyone's success */
    double aside_seconds;
};

/* Shared by the jobs with these needs. */
struct needs_plan {
    size_t jobs;
    struct policy *nodes; /* never starts a task itself; NULL until some node has had room */
    uint64_t seen_change;
    uint64_t asked_at_change; /* when a task with these needs was last to be placed */
};

struct plan {
    struct state *state;
    struct plan_settings settings;

    struct queue *queues; /* by key */
    size_t queue_counts[QUEUE_STATUSES];
    struct user_plan *users; /* a list of those who have queues */
    size_t user_count;
    uint64_t turns, passes;
    ARRAY(struct node *) news;

    item_heap deferred; /* of job_plan */

    struct claim *claims; /* a list */
    bool claims_wanted;

    struct loan *loans; /* by parent */
    ARRAY(uint64_t) loans_due;
    uint64_t stall_marks;
    double deadlocks_at;

    struct job_turns *speculating;     /* a list */
    ARRAY(uint64_t) reviews;           /* of these jobs */
    ARRAY(struct node *) troubled;     /* away with attempts, or set aside */
    ARRAY(uint64_t) measured, starved; /* attempts */
    size_t starved_cursor;
    ARRAY(struct node *) yielding;
    double sweep_at, hesitant_at;
};

/* Makes it if need be. NULL for lack of memory. */
struct job_turns *job_turns(struct job *job);

/* NULL if it has none, as a job that is only being checked. */
static inline struct job_turns *job_turns_if_any(const struct job *job)
{
    return job->plan ? job->plan->own : NULL;
}
