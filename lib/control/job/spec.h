/* What a job is: the part that is the same for all its tasks. A client writes it, the dispatcher
 * journals it, and each worker gets it once. Its packed form is stored, so fields are only added,
 * at the end. */
#pragma once

#include "base/error.h"
#include "base/string_list.h"

enum {
    JOB_MAX_TASKS = 10 * 1000 * 1000,
    JOB_MAX_ARGUMENTS_SIZE = 120 << 10, /* of one task; the kernel takes 128 kiB for `sh -c` */
    JOB_MAX_SPEC_SIZE = 4 << 20,
    JOB_MAX_STAGED_FILES = 256,
    JOB_MAX_REQUIREMENTS = 16,
    JOB_MAX_RESOURCES = 8,
    JOB_MAX_AFTER = 64,
    JOB_MAX_RETRIES = 100,
    JOB_DIGEST_SIZE = 32,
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
};

/* GNU parallel's --halt: after `count` tasks (or `percent` of all) have ended in this way, start
 * no more, and with HALT_NOW end the running ones too. */
struct job_halt {
    enum { HALT_NEVER, HALT_SOON, HALT_NOW } when;
    enum { HALT_ON_FAILURE, HALT_ON_SUCCESS, HALT_ON_END } on;
    uint32_t count;
    double percent;
};

struct staged_file {
    const char *path; /* relative to the job's folder, without ".." */
    uint32_t mode;
    uint64_t size;
    const uint8_t *digest; /* SHA-256 */
};

/* Every pointer is borrowed; after job_spec_unpack they point into the packed bytes. Zero, NULL
 * and "" mean the default, or no limit. */
struct job_spec {
    uint64_t token; /* random, not 0: submitting the same token again finds the same job */
    enum job_kind kind;
    uint32_t flags;
    const char *name; /* for listings, which all users see; default: the program's name */

    const char *command; /* shell code: see control/template/template.h */
    const char *script;  /* if set, runs in place of `command`, with the task's arguments */
    const char *folder;  /* absolute */
    struct string_list environment; /* NAME=VALUE; the worker drops what belongs to a host */
    uint32_t umask;

    const char *policy;              /* static, wrr, pull or adaptive */
    struct string_list weights;      /* NODE=WEIGHT; other nodes get no work */
    struct string_list nodes;        /* only these */
    struct string_list requirements; /* METRIC OPERATOR NUMBER, such as cpu_temp<85 */
    struct string_list resources;    /* NAME=COUNT for each task */
    struct string_list after;        /* numbers of the jobs that must succeed first */
    uint32_t cpus;                   /* slots for each task; 0 is one, with OMP_NUM_THREADS unset */
    uint64_t memory;                 /* bytes for each task */
    uint32_t most_running;
    int32_t priority; /* among this user's jobs, higher first */

    uint32_t retries; /* further attempts after a failure */
    double timeout;   /* seconds */
    double cpu_time;  /* seconds */
    struct job_halt halt;

    uint32_t staged_count;
    struct staged_file staged[JOB_MAX_STAGED_FILES];
};

void job_spec_pack(struct pack *out, const struct job_spec *spec);

/* Refuses what is malformed or past a limit. */
int job_spec_unpack(const void *bytes, size_t size, struct job_spec *spec, struct error *error);

uint64_t job_spec_staged_size(const struct job_spec *spec);

/* Splits NAME=NUMBER, for a number that is not negative. */
enum { JOB_MAX_NAME = 128 };
int job_parse_amount(const char *text, char name[JOB_MAX_NAME], double *amount,
                     struct error *error);
