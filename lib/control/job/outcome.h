/* How tasks and jobs end. The numbers are stored and sent, so they never change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum task_outcome {
    TASK_EXITED = 0,    /* code: the exit status */
    TASK_SIGNALLED = 1, /* code: the signal, as for the next three */
    TASK_TIMED_OUT = 2,
    TASK_CPU_LIMIT = 3,
    TASK_OUT_OF_MEMORY = 4,
    TASK_NOT_STARTED = 5, /* code: errno, or ENODEV if its node turned it down */
    TASK_NODE_LOST = 6,
    TASK_KILLS_WORKERS = 7, /* given up, after several workers died while it ran */
    TASK_CANCELLED = 8,
    TASK_OUTPUT_LOST = 9, /* code: errno; over the job's quota, or no room for it */
    TASK_GAVE_WAY = 10,   /* its node ran short of memory. As a result it is TASK_OUT_OF_MEMORY */
    TASK_MOVED = 11,      /* the dispatcher evicted it, to start it elsewhere */
    TASK_SKIPPED = 12,    /* the task that it comes after did not succeed */
    TASK_ABORTED = 13,    /* only of an MPI rank: its launcher ended it */
};

/* How an attempt's use was measured. */
enum use_basis {
    USE_UNKNOWN = 0,
    USE_CPU_ONLY = 1, /* by a worker of the first release */
    USE_SAMPLED = 2,  /* from wait4, and from looks at its processes */
    USE_CGROUP = 3,
};

enum { USE_MOST_POINTS = 128 };

enum job_state {
    JOB_WAITING = 0,
    JOB_RUNNING = 1,
    JOB_DONE = 2,
    JOB_FAILED = 3, /* some task did */
    JOB_CANCELLED = 4,
    JOB_UNRUNNABLE = 5, /* no node can run it, or a job that it came after ended the wrong way */
};

bool task_succeeded(enum task_outcome outcome, uint32_t code);

/* Whether Vagus ended it in order to start it again, which is no failure. */
bool task_was_requeued(enum task_outcome outcome);

/* Such as "exit code 3", "signal 9 (Killed)", "time limit", "out of memory" or "node lost". */
enum { TASK_OUTCOME_TEXT_SIZE = 96 };
const char *task_outcome_text(enum task_outcome outcome, uint32_t code,
                              char text[TASK_OUTCOME_TEXT_SIZE]);

/* What is known of a task that ran short of memory, such as "it reached 29M; its --mem is 30M".
 * "" for other outcomes. `peak` and `limit` are 0 where there is none. */
const char *task_memory_text(enum task_outcome outcome, uint64_t peak, uint64_t limit,
                             bool may_rerun, char text[TASK_OUTCOME_TEXT_SIZE]);

/* "waiting", "running", "done", "failed", "cancelled" or "unrunnable". */
const char *job_state_name(enum job_state state);

/* The job_state of that name, or -1. */
int job_state_named(const char *name);
