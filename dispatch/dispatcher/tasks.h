/* The ledger of one job: its tasks, the record of each attempt that has ended, and where the live
 * output is. Flat arrays, since a job may have millions of tasks. It does no I/O. */
#pragma once

#include "control/job/outcome.h"
#include "control/job/spec.h"
#include "policy/reason.h"

#define TASKS_NONE UINT32_MAX

struct task {
    uint64_t arguments; /* where they start; they end where the next task's do */
    uint32_t number;
    uint32_t last_record; /* its result, once it is done; or TASKS_NONE */
    uint8_t copies;       /* attempts that have not ended */
    uint8_t failures;
    uint8_t deaths; /* of workers, while it ran there */
    bool done;
};

/* What an attempt that has ended counts as. These numbers are stored. */
enum standing {
    STANDING_RESULT = 0,
    STANDING_FAILURE = 1, /* it uses up a retry */
    STANDING_DEATH = 2,   /* its worker died */
    STANDING_VOID = 3,    /* through no fault of the task's */
};

struct record {
    uint64_t attempt;
    uint64_t output;   /* in the spool, unless the job is live: the output, then the error output */
    uint64_t sizes[2]; /* by control_stream */
    double start;      /* since the epoch */
    float seconds;
    uint32_t index;
    uint32_t node;     /* its index, or TASKS_NONE for a task that went to none */
    uint32_t previous; /* the task's record before this, or TASKS_NONE */
    uint32_t code;
    struct policy_reason reason;
    uint8_t outcome;  /* enum task_outcome */
    uint8_t standing; /* enum standing */
};

/* A piece of live output. */
struct extent {
    uint64_t attempt;
    uint64_t offset; /* in that stream of that attempt */
    uint64_t output; /* in the spool */
    uint32_t size;
    uint32_t index;
    uint32_t node;
    uint8_t stream;
};

/* Start it zeroed. */
struct tasks {
    uint32_t count, running, succeeded, failed;
    uint32_t record_count, extent_count;

    struct pack table, arguments, records, extents;
    uint32_t next_fresh; /* those before it have been taken from the queue once */
    struct pack again;   /* the indices that came back to it */
    size_t again_taken;
};

void tasks_release(struct tasks *tasks);

/* These fail for lack of memory only, and then change nothing. Pointers into the ledger last until
 * the next of them. */
int tasks_add(struct tasks *tasks, uint32_t number, struct string_list arguments);
int tasks_add_record(struct tasks *tasks, const struct record *record);
int tasks_add_extent(struct tasks *tasks, const struct extent *extent);

/* Adds those of a CONTROL_TASKS that it does not have yet. Fails with ERANGE if they would leave a
 * gap, E2BIG past a limit, EBADMSG or ENOMEM; the tasks before the fault stay. */
int tasks_unpack(struct tasks *tasks, struct unpack *in);

const struct task *tasks_at(const struct tasks *tasks, uint32_t index);
const struct record *tasks_record(const struct tasks *tasks, uint32_t position); /* NULL for NONE */
const struct extent *tasks_extent(const struct tasks *tasks, uint32_t position);
struct string_list tasks_arguments(const struct tasks *tasks, uint32_t index);

/* The index of the task with this number, or TASKS_NONE. */
uint32_t tasks_find(const struct tasks *tasks, uint32_t number);
bool tasks_has_record(const struct tasks *tasks, uint32_t index, uint64_t attempt);
uint32_t tasks_count_attempts(const struct tasks *tasks, uint32_t index);
uint32_t tasks_waiting(const struct tasks *tasks);

/* A task that is not done goes back to the queue when its last copy is dropped. */
void tasks_add_copy(struct tasks *tasks, uint32_t index);
void tasks_drop_copy(struct tasks *tasks, uint32_t index);

/* The first waiting task of those that came back, and of the others; or TASKS_NONE. A task leaves
 * the queue by getting a copy or a result. */
uint32_t tasks_next_again(struct tasks *tasks);
uint32_t tasks_next_fresh(struct tasks *tasks);

/* Moves the task that tasks_next_again has just returned behind the others that came back. */
void tasks_defer(struct tasks *tasks);
