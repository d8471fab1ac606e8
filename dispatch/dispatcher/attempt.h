/* An attempt that has not ended: one run of a task on a node, and what it holds there. */
#pragma once

#include "dispatcher/job.h"

enum { SUSPECT_DEATHS = 2, FATAL_DEATHS = 3, MOST_COPIES = 8 };

struct attempt {
    uint64_t id;
    struct job *job;
    struct node *node;
    struct stint *stint;
    uint32_t index;
    unsigned slots;
    struct pack variables; /* a string_list; see resources.h */
    struct policy_reason reason;
    struct policy_run *run;

    enum { ATTEMPT_SENT, ATTEMPT_RUNNING, ATTEMPT_COLLECTING } state;
    bool holding;     /* its slots, memory and resources */
    bool ahead;       /* sent before a slot was free, and not started yet */
    bool aborted;     /* its task is not to run again */
    bool suspect;     /* of killing workers */
    bool journalled;  /* its start */
    bool unconfirmed; /* since the dispatcher's restart, by its worker */
    bool held;        /* a mark, while a worker's list is compared with ours */
    uint32_t pid;
    double start; /* since the epoch */
    double since; /* the same instant, on the monotonic clock */

    struct wire_finished end;
    uint64_t output; /* where in the spool it is collected */
    uint64_t received[2];
    int output_failure; /* an errno */

    UT_hash_handle hh;
    struct attempt *prev, *next;         /* of the node */
    struct attempt *job_prev, *job_next; /* of the job */
};

/* Enters one that exists already, on a worker or in the journal. NULL for lack of memory. */
struct attempt *attempt_create(struct job *job, struct node *node, const struct wire_start *start);

struct attempt_order {
    uint32_t index;
    struct policy_reason reason;
    bool without_slot;
    const char *command;          /* in place of the job's, unless NULL */
    struct string_list variables; /* more of them */
};

/* Sends a task to a node that has a link, and room for it. NULL for lack of memory. */
struct attempt *attempt_start(struct job *job, struct node *node,
                              const struct attempt_order *order);

/* Its process has started, `age` seconds ago. */
void attempt_note_start(struct attempt *attempt, uint32_t pid, double age);

/* Its process has ended, so the node has room again. */
void attempt_vacate(struct attempt *attempt);

/* Unless the task is done or has another copy, it goes back to the queue. */
void attempt_destroy(struct attempt *attempt);

struct attempt *attempts_find(const struct dispatcher *dispatcher, uint64_t id);
void attempts_release(struct dispatcher *dispatcher);
