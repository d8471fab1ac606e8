/* Jobs that are ready to run wait in queues. A user's jobs share a queue while they fit exactly the
 * same nodes. Whatever holds up the first then holds up all, so only the first is ever examined.
 * Once a job has a history on some node, it gets a queue of its own.
 *
 * A queue whose first job fits nowhere is parked. It wakes when a node that it fits changes
 * ("news"), or when a periodic sweep reaches it. News looks only at the first queues in line and at
 * those recently served; sweeps go through all in turn. Both look at a bounded number, so the cost
 * of a task does not grow with the number of waiting jobs. */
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

/* Whether the job's estimates have changed so much that it no longer belongs in its queue. */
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
