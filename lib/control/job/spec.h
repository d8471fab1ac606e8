/* The enumerations and limits of a JobSpec (vagus.proto): the part of a job that is the same for
 * all its tasks. The numbers of the enumerations are stored and sent, so they never change. */
#pragma once

#include "base/error.h"
#include "control/message.h"

enum {
    JOB_MAX_TASKS = 10 * 1000 * 1000,
    JOB_MAX_ARGUMENTS_SIZE = 120 << 10, /* of one task; the kernel takes 128 kiB for `sh -c` */
    JOB_MAX_SPEC_SIZE = 4 << 20,        /* but for the list of staged files */
    JOB_MAX_STAGED_FILES = 100 * 1000,
    JOB_MAX_STAGED_LIST_SIZE = 11 << 20,
    JOB_MAX_FILE_PATTERNS = 256,
    JOB_MAX_REQUIREMENTS = 16,
    JOB_MAX_ALTERNATIVES = 16, /* in one requirement */
    JOB_MAX_PATTERNS = 64,     /* in one list of nodes */
    JOB_MAX_RESOURCES = 8,
    JOB_MAX_AFTER = 100 * 1000,
    JOB_MAX_AFTER_EACH = 16,
    JOB_MAX_PRIORITY = 1000 * 1000,
    JOB_MAX_NOTIFY_SIZE = 4096, /* of the addresses, and of the command */
    JOB_MAX_RETRIES = 100,
    JOB_DIGEST_SIZE = 32,
    JOB_USUAL_GRACE = 2, /* seconds */
};

enum job_kind {
    JOB_RUN,        /* independent tasks, with a client that waits for them */
    JOB_BATCH,      /* independent tasks from the queue */
    JOB_EVERYWHERE, /* one task on each node, in no slot; the dispatcher makes the tasks */
    JOB_GANG,       /* tasks that start all together once the input is closed, and never rerun */
};

enum job_flag {
    JOB_LITERAL = 1 << 0,     /* `command` has no placeholders; a task's arguments are appended */
    JOB_LIVE = 1 << 1,        /* output travels as it is written, not whole at a task's end */
    JOB_NET = 1 << 2,         /* weighted by free link capacity too */
    JOB_SPECULATE = 1 << 3,   /* stragglers may get second copies */
    JOB_NO_RERUN = 1 << 4,    /* the tasks of a lost node fail instead of running again */
    JOB_ONE_NETWORK = 1 << 5, /* a gang whose nodes must reach each other directly */
    JOB_AUTO = 1 << 6,        /* tasks are safe to start again, and are packed, ordered and moved */
    JOB_HELD = 1 << 7,        /* it was submitted with a hold */
    JOB_EXCLUSIVE = 1 << 8, /* a task has its node to itself; the tasks of a gang, to themselves */

    /* A gang whose first task runs a script, while the others only hold slots for its steps. */
    JOB_ALLOCATION = 1 << 9,
    JOB_DETACHED = 1 << 10,    /* a gang that is queued and left */
    JOB_UNSIZED = 1 << 11,     /* a gang that comes with one task, and starts as many as fit */
    JOB_PER_CORE = 1 << 12,    /* but only one for each physical core */
    JOB_INTERACTIVE = 1 << 13, /* its output is not gathered, and it ends with its client */
    JOB_OVERLAPS = 1 << 14,    /* a step that runs beside its lender, in no slot */
    JOB_TIED = 1 << 19,        /* it is cancelled when the client that submitted it has gone */
    JOB_ARRAY = 1 << 20,       /* its tasks have the numbers of --array */
    JOB_MAY_SPAN = 1 << 21,    /* JOB_ONE_NETWORK gives way where no one network could hold it */

    /* The dispatcher sets these. */
    JOB_NESTED = 1 << 15, /* it has a parent */
    JOB_STEP = 1 << 16,   /* and runs in that one's slots alone */
    JOB_TAKES_FILES = 1 << 17,
    JOB_NEEDS_WRAPPER = 1 << 18, /* which a worker of the first release lacks */
};

/* NOTIFY_END is for any end, and NOTIFY_FAIL for a job that failed or could not run. */
enum job_notify { NOTIFY_BEGIN = 1, NOTIFY_END = 2, NOTIFY_FAIL = 4, NOTIFY_ALL = 7 };

/* What a job needs of one that it comes after. */
enum job_after {
    AFTER_SUCCESS,
    AFTER_ANY,     /* that it ends */
    AFTER_FAILURE, /* that it ends in any other way than by success */
    AFTER_EACH,    /* for each task, that the one with its number succeeds; without one, the job */
    AFTER_KINDS
};

struct dependency {
    uint64_t job;
    enum job_after on;
};

/* All of them, with those of `after` first. Tasks that start together cannot follow another job's
 * one by one, so for those AFTER_EACH reads as AFTER_SUCCESS. */
size_t job_spec_count_dependencies(const Pb__JobSpec *spec);
struct dependency job_spec_dependency(const Pb__JobSpec *spec, size_t index);

/* Copies the fields that may change after a job is submitted. Lists are borrowed. */
void job_spec_take_modifiable(Pb__JobSpec *spec, const Pb__JobSpec *from);

/* Who gets the signal that warns of a task's end. */
enum warning_reach {
    WARN_GROUP,
    WARN_FIRST,    /* only its first process */
    WARN_CHILDREN, /* only processes that ask for it, since the first starts with it ignored */
};

/* GNU parallel's --halt: once enough tasks have ended in that way, start no more, and with HALT_NOW
 * end the running ones too. */
enum halt_when { HALT_NEVER, HALT_SOON, HALT_NOW };
enum halt_on { HALT_ON_FAILURE, HALT_ON_SUCCESS, HALT_ON_END };

/* Refuses one that is missing, malformed or past a limit. */
int job_spec_check(const Pb__JobSpec *spec, struct error *error);

/* Whether the tasks of such a job run again after an end that was no fault of theirs. */
bool job_kind_reruns(enum job_kind kind, uint32_t flags);

uint64_t job_spec_staged_size(const Pb__JobSpec *spec);

/* The slots of each rank that an allocation starts; 0 as for `cpus`. */
uint32_t job_spec_step_cpus(const Pb__JobSpec *spec);

/* Whether its tasks get variables or files that tell of the job's nodes. */
bool job_spec_tells_places(const Pb__JobSpec *spec);

/* Splits NAME=NUMBER, for a number that is not negative. */
enum { JOB_MAX_NAME = 128 };
int job_parse_amount(const char *text, char name[JOB_MAX_NAME], double *amount,
                     struct error *error);
