/* The forms in which this dispatcher holds jobs and nodes, and journals them. */
#pragma once

#include "wire/wire.h"

/* GNU parallel's --halt: after `count` tasks (or `percent` of all) have ended in this way, start
 * no more, and with HALT_NOW end the running ones too. */
struct job_halt {
    enum halt_when when;
    enum halt_on on;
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

uint64_t held_staged_size(const struct job_spec *spec);

/* After unpacking, strings point into the frame. */
struct wire_hello {
    uint32_t version;
    bool probe;        /* it wants only the WELCOME */
    uint64_t instance; /* random: another one means that the worker was restarted */
    uint32_t slots;
    double cores;
    uint64_t memory;
    bool memory_enforced;
    const char *user; /* whose tasks it runs; "" for anyone's */
    bool runs_root;
    const char *address;
    const char *network;
    const char *machine;
    struct string_list resources; /* NAME=COUNT */
    double clock;
};

struct wire_start {
    uint64_t attempt;
    uint32_t index;
    uint32_t number;
    uint32_t cpus; /* may be 0 */
    bool ahead;    /* sent before a slot is free, so it may be RETURNED */
    struct string_list arguments;
    const char *command;          /* shell code in place of the job's, unless "" */
    struct string_list variables; /* NAME=VALUE, over the job's */
};

struct wire_started {
    uint64_t attempt;
    uint32_t pid;
    double age; /* seconds since it started, so that the node's clock does not matter */
};

struct wire_finished {
    uint64_t attempt;
    enum task_outcome outcome;
    uint32_t code;
    double seconds;
    double cpu_seconds;
    uint64_t sizes[2]; /* by control_stream */
};

void wire_pack_hello(struct pack *out, const struct wire_hello *hello);
struct wire_hello wire_unpack_hello(struct unpack *in);

/* Appends the packed form of a description that job_spec_check has passed. */
void held_pack_spec(struct pack *out, const Pb__JobSpec *spec);
Pb__JobSpec *held_describe(const void *packed, size_t size, struct arena *arena);

/* `resources` holds that list. */
struct wire_hello held_hello(const Pb__Hello *hello, struct pack *resources);
