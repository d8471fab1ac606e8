/* Jobs that only lack a place wait in queues. A user's jobs share one while no node can tell them
 * apart, so that what holds up the first holds up all, and only the first is ever looked at. Once a
 * job has dealt with some node, it has a queue of its own.
 *
 * A queue whose first job was refused is parked. It wakes when a node that it fits has news, and
 * otherwise in its turn of a sweep. Both look at a bounded number of queues, so the cost of a task
 * does not grow with what waits: news at the foremost and at those that were lately served, and
 * sweeps at all in turn. */
#pragma once

#include "dispatcher/plan/memory.h"

struct queue_key {
    const struct needs *needs;
    uint64_t memory;
    double timeout;
    uint64_t likeness;     /* of what its task is expected to take; 0 for nothing special */
    uint64_t only_job;     /* or 0 */
    uint32_t ranks, flags; /* of a gang */
};

struct queue {
    struct heap_item of_user;
    item_heap jobs; /* of job_plan */
    enum queue_status status;
    struct policy_reason refusal;
    struct user_plan *user;

    /* A listing asks why each job of the queue waits, so the answer is kept for that instant. */
    double explained_at;
    bool stuck;
    const struct node *nearest;

    struct queue *prev, *next; /* while it is parked */
    struct queue_key key;
    UT_hash_handle hh;
};

struct job *queue_first(const struct queue *queue);

/* After any change to the job: puts it in the queue that it belongs in, or in none. */
void queue_update(struct plan *plan, struct job *job);

/* Whether what has been learnt since it joined sets it apart from its queue. */
bool queue_is_outgrown(const struct job *job);
void queue_leave(struct plan *plan, struct job *job);

/* Before a task of its first job starts. */
void queue_note_served(struct queue *queue);

void queue_set_status(struct plan *plan, struct queue *queue, enum queue_status status);

/* `news` is of enum node_plan.news. queues_wake_by_news acts on it. */
void queue_note_news(struct plan *plan, struct node *node, unsigned news);
void queues_wake_by_news(struct plan *plan);
void queues_wake_hesitant(struct plan *plan);
void queues_sweep(struct plan *plan);

/* Whether some task of it could start if there were room. */
bool queue_only_lacks_a_place(const struct job *job);
