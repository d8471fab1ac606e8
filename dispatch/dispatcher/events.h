/* What the dispatcher writes to its journal. restore.c reads it back. Fields follow the job's id in
 * the order given. The numbers are stored, and fields are only added at the end. */
#pragma once

#include "dispatcher/attempt.h"

enum event_type {
    /* Without a job. The last of each stands. */
    EVENT_COUNTERS = 1, /* u64 last job, u64 last attempt */
    /* string name, u8 listed, u8 drained, string why, u8 revoked, bytes wire_hello */
    EVENT_NODE = 2,
    EVENT_FORGOTTEN = 3, /* u64 job */

    EVENT_SUBMITTED = 16,    /* string user, double time, bytes job_spec */
    EVENT_TASKS = 17,        /* u32 first index, u32 count, each: u32 number, bytes arguments */
    EVENT_INPUT_CLOSED = 18, /* u32 tasks, u8 cut short */
    /* u64 attempt, u32 index, string node, u32 slots, double time, reason, u8 aborted, bytes
     * variables. A reason is: double weight, u8 cause, u8 blind. */
    EVENT_STARTED = 19,
    EVENT_DROPPED = 20, /* u64 attempt: it never ran after all */
    /* u64 attempt, u8 stream, u64 offset, u32 size, u64 place in spool */
    EVENT_OUTPUT = 21,
    /* u64 attempt, u32 index, string node or "", double start, double seconds, u8 outcome, u32
     * code, u8 standing, reason, u64 place in spool, u64 and u64 sizes */
    EVENT_RECORD = 22,
    EVENT_STOPPED = 23, /* u8 job_state, u8 aborting, string reason */
    EVENT_ENDED = 24,   /* double time, u32 succeeded, u32 failed */
};

void event_counters(struct dispatcher *dispatcher);
void event_node(const struct node *node);

/* The counters, and every node that there is something to say of. */
void event_standing_facts(struct dispatcher *dispatcher);

void event_submitted(struct job *job);
void event_tasks_added(struct job *job, uint32_t first);
void event_input_closed(struct job *job);
void event_attempt_started(struct attempt *attempt);
void event_attempt_dropped(const struct attempt *attempt);
void event_output(struct job *job, const struct extent *extent);
void event_record(struct job *job, const struct record *record);
void event_stopped(struct job *job);
void event_ended(struct job *job);
void event_forgotten(const struct job *job);
