/* The ledger of one job: its tasks, the record of each attempt that has ended, and where the live
 * output is. Flat arrays, since a job may have millions of tasks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/string_list.h"
#include "dispatcher/state/use.h"

struct node;

#define TASKS_NONE UINT32_MAX

struct task {
    uint64_t arguments; /* where they start; they end where the next task's do */
    uint32_t number;
    uint32_t last_record; /* its result, once it is done; or TASKS_NONE */
    float size;           /* of the files that it names */
    uint8_t copies;       /* attempts that have not ended */
    uint8_t failures;
    uint8_t deaths; /* of workers, while it ran there */
    bool done : 1;
    bool blocked : 1; /* by a task of another job, so it waits outside the queue */
};

/* What an attempt that has ended counts as. These numbers are stored. */
enum record_kind {
    RECORD_RESULT = 0,
    RECORD_FAILURE = 1, /* it uses up a retry */
    RECORD_DEATH = 2,   /* its worker died */
    RECORD_VOID = 3,    /* through no fault of the task's */
};

/* Why an attempt was evicted. These numbers are stored. */
enum move_cause {
    MOVE_UNKNOWN = 0,
    MOVE_STARVED = 1,   /* by load on its node */
    MOVE_WITH_GANG = 2, /* since another rank was starved */
    MOVE_CROWDED = 3,   /* it was packed with others, and they all began to compute */
    MOVE_FOR_OWNER = 4, /* of a desktop */
};

/* What a task's expected size was taken from. These numbers are stored. */
enum evidence {
    EVIDENCE_NONE = 0,
    EVIDENCE_PROFILE = 1,
    EVIDENCE_OWN_JOB = 2,
    EVIDENCE_PRECEDENT = 3,
    EVIDENCE_EARLIER_ATTEMPT = 4,
};

/* Why a task went to its node, and what it was expected to take there, in the plan's terms. */
struct placement {
    float weight;
    float share, memory; /* 0 for what the job declares */
    uint8_t cause;
    bool blind;
    bool whole_node; /* that memory was all that the node had */
    uint8_t evidence, witnesses;
};

/* How the MPI rank that an attempt ran has ended. */
struct rank_end {
    uint16_t number;
    uint8_t outcome : 6; /* enum task_outcome */
    bool known : 1;
    bool follows : 1; /* another rank's failure, of which it may be the result */
    uint8_t code;
};

struct record {
    uint64_t attempt;
    const struct node *node; /* NULL for a task that went to none */
    uint64_t place;    /* in the spool, unless the job is live: the output, then the error output */
    uint64_t sizes[2]; /* by control_stream; 0 in a live job */
    double start;      /* since the epoch */
    float seconds;
    uint32_t index;
    uint32_t previous; /* the task's record before this, or TASKS_NONE */
    uint32_t code;
    struct use use;
    struct curve *curve; /* or NULL; the ledger's */
    struct placement placement;
    float share; /* the slots that it held at its end */
    struct rank_end rank;
    uint8_t outcome;    /* enum task_outcome */
    uint8_t kind;       /* enum record_kind */
    uint8_t move_cause; /* enum move_cause */
};

/* What users are told of an attempt, in the order in which trouble is listed. */
enum attempt_state {
    STATE_FAILED,
    STATE_RETRIED,
    STATE_REQUEUED,
    STATE_ABORTED,
    STATE_CANCELLED,
    STATE_RUNNING,
    STATE_SUCCEEDED,
    ATTEMPT_STATES
};

struct shown_end {
    enum attempt_state state : 8; /* narrow, so that the whole fits a register */
    enum task_outcome outcome : 8;
    uint32_t code;
};

/* For a task of an MPI job, that of its rank. */
struct shown_end record_shown_end(const struct record *record);

/* Whether it gave its task a result by running to its end. */
bool record_ran_through(const struct record *record);

/* The cores and the GPUs that it kept busy on average, and its peak memory; or NaN. */
double record_cores(const struct record *record);
double record_gpus(const struct record *record);
double record_memory(const struct record *record);

/* A piece of live output. */
struct extent {
    uint64_t attempt;
    const struct node *node;
    uint64_t offset; /* in that stream of that attempt */
    uint64_t place;  /* in the spool */
    uint32_t size;
    uint32_t index;
    uint8_t stream;
    bool discarded;
};

/* Start it zeroed. */
struct tasks {
    uint32_t count, running, succeeded, failed;
    ARRAY(struct task) table;
    ARRAY(char) arguments;
    ARRAY(struct record) records;
    ARRAY(struct extent) extents;
    uint32_t blocked;
    uint32_t curves;
    uint32_t shown_succeeded, shown_failed; /* tasks, by record_shown_end */
    uint32_t requeued;                      /* records of attempts that gave way or moved */
    struct use_total used;                  /* by all records */

    /* The queue: first the tasks that came back, then those from `next_fresh` on. */
    ARRAY(uint32_t) again;
    uint32_t again_taken;
    uint32_t next_fresh;
};

void tasks_release(struct tasks *tasks);

const struct task *tasks_at(const struct tasks *tasks, uint32_t index);
const struct record *tasks_record(const struct tasks *tasks, uint32_t position); /* NULL for NONE */
struct string_list tasks_arguments(const struct tasks *tasks, uint32_t index);

/* The index of the task with this number, or TASKS_NONE. */
uint32_t tasks_find(const struct tasks *tasks, uint32_t number);
bool tasks_has_record(const struct tasks *tasks, uint32_t index, uint64_t attempt);
uint32_t tasks_count_attempts(const struct tasks *tasks, uint32_t index);
uint32_t tasks_count_outcomes(const struct tasks *tasks, uint32_t index, enum task_outcome outcome);
bool tasks_has_left(const struct tasks *tasks, uint32_t index, const struct node *node); /* moved */
uint32_t tasks_cancelled(const struct tasks *tasks); /* or aborted, by record_shown_end */
uint32_t tasks_waiting(const struct tasks *tasks);
uint32_t tasks_ready(const struct tasks *tasks); /* those that wait, and are not blocked */
bool tasks_has_succeeded(const struct tasks *tasks, uint32_t index);
bool record_has_succeeded(const struct record *record);

/* The first waiting task of those that came back, and of the others; or TASKS_NONE. A task leaves
 * the queue by getting a copy or a result. These three only move the queue's cursors. */
uint32_t tasks_next_again(struct tasks *tasks);
uint32_t tasks_next_fresh(struct tasks *tasks);

/* Moves the task that tasks_next_again has just returned behind the others that came back. */
void tasks_defer(struct tasks *tasks);

/* For events. The first two fail for lack of memory only, and then change nothing. Pointers into
 * the ledger last until the next of them. */
int tasks_add(struct tasks *tasks, uint32_t number, struct string_list arguments, uint64_t size);
int tasks_add_record(struct tasks *tasks, const struct record *record);

/* Only a task that has just been added can be blocked. */
void tasks_block(struct tasks *tasks, uint32_t index);
void tasks_unblock(struct tasks *tasks, uint32_t index);

/* A task that is not done goes back to the queue when its last copy is dropped. */
void tasks_add_copy(struct tasks *tasks, uint32_t index);
void tasks_drop_copy(struct tasks *tasks, uint32_t index);
