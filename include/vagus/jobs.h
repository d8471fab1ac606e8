/* Jobs in a cluster's queue: submitting, watching, waiting, cancelling, listing, and their output.
 * It is the client of the `vagus` command. Any number of jobs share one connection, which survives
 * a restart of the dispatcher: no job is submitted twice, and no result or output comes twice.
 *
 * Errors and timeouts are as in vagus/runtime.h.
 *
 * Threads: a client and its jobs belong to one thread at a time. Jobs and events move only during
 * calls. A child made by fork must not use its parent's client. */
#pragma once

#include "vagus/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct vagus_client;
struct vagus_job;
struct vagus_options;

/* To the cluster whose state is in `folder`, or with NULL the one that `vagus jobs` finds. Fails
 * with ENOENT if none is named and none is found. */
struct vagus_client *vagus_connect(const char *folder);

/* Accepts NULL. Releases the client's jobs. */
void vagus_disconnect(struct vagus_client *client);

/* The state folder of its cluster. */
const char *vagus_client_folder(const struct vagus_client *client);

/* For an event loop: it is readable when vagus_next_event has something to do. */
int vagus_client_descriptor(struct vagus_client *client);

/* ---- Submitting ---- */

struct vagus_options *vagus_options_create(void);
void vagus_options_destroy(struct vagus_options *options);

/* Adds a long option of `vagus submit` about scheduling, tasks or files, as in ("mem", "2G") or
 * ("after", "17"). `value` is NULL for one that takes none. */
int vagus_options_add(struct vagus_options *options, const char *name, const char *value);

/* Does not wait for the dispatcher. `command` is shell code, which runs with this process's folder
 * and environment. With NULL `arguments` it is one task. Otherwise there is a task for each, up to
 * a NULL, and {} stands for the argument. `options` may be NULL. */
struct vagus_job *vagus_submit(struct vagus_client *client, const char *command,
                               const char *const *arguments, const struct vagus_options *options);

/* For a job that was submitted earlier. If there is none such, later calls fail with ENOENT. */
struct vagus_job *vagus_attach(struct vagus_client *client, int64_t id);

/* Accepts NULL. Drops its events. The job goes on, but one that is not stored yet may be lost. */
void vagus_job_release(struct vagus_job *job);

/* Waits until the job is stored, so that it survives a power loss, and returns its number. */
int64_t vagus_job_id(struct vagus_job *job, double timeout);

/* A pointer of the caller's, which is NULL at first. */
void vagus_job_set_context(struct vagus_job *job, void *context);
void *vagus_job_context(const struct vagus_job *job);

/* ---- Following ---- */

enum vagus_job_state {
    VAGUS_JOB_WAITING = 0,
    VAGUS_JOB_RUNNING = 1,
    VAGUS_JOB_DONE = 2,
    VAGUS_JOB_FAILED = 3, /* some task did */
    VAGUS_JOB_CANCELLED = 4,
    VAGUS_JOB_UNRUNNABLE = 5 /* no node can run it, or a job that it came after ended wrongly */
};

/* Returns the vagus_job_state in which it has ended. It watches a job that is not watched yet. */
int vagus_job_wait(struct vagus_job *job, double timeout);

/* Returns once the dispatcher has stored the order. Tasks may take their --grace to end. */
int vagus_job_cancel(struct vagus_job *job);

enum vagus_stream { VAGUS_STDOUT = 0, VAGUS_STDERR = 1 };

/* All that its tasks have written to that stream so far, and a NUL that `size` does not count. The
 * caller frees it. `size` may be NULL. */
char *vagus_job_read(struct vagus_job *job, enum vagus_stream stream, size_t *size);

enum { VAGUS_WATCH_RESULTS = 1, VAGUS_WATCH_OUTPUT = 2 /* and results */ };

/* Asks for VAGUS_EVENT_ENDED, and for the events that `flags` name, from the job's start. Fails
 * with EALREADY while it is watched. A job that has files to copy needs a client that watches it.
 */
int vagus_job_watch(struct vagus_job *job, unsigned flags);

enum vagus_event_type {
    VAGUS_EVENT_STORED = 0, /* vagus_job_id has its number */
    VAGUS_EVENT_OUTPUT = 1,
    VAGUS_EVENT_RESULT = 2, /* of a task, after all its output */
    VAGUS_EVENT_ENDED = 3,
    VAGUS_EVENT_NOTICE = 4, /* a sentence for the user; `job` is NULL if it is about them all */
    VAGUS_EVENT_ERROR = 5   /* it was refused, or cannot be followed; its last event */
};

enum vagus_ending {
    VAGUS_EXITED = 0,
    VAGUS_SIGNALLED = 1,
    VAGUS_TIMED_OUT = 2,
    VAGUS_OUT_OF_MEMORY = 3,
    VAGUS_NODE_LOST = 4,
    VAGUS_CANCELLED = 5,
    VAGUS_OTHER_ENDING = 6 /* such as that it could not start; `text` says */
};

/* The library owns it and may add fields at its end. It lasts until the next vagus_next_event. */
struct vagus_event {
    enum vagus_event_type type;
    struct vagus_job *job;
    const char *text; /* a result, a notice or an error in words; why the job ended, or "" */

    /* Of output, and of a result. */
    int64_t task;
    const char *node;

    /* Of output. */
    enum vagus_stream stream;
    const void *data;
    size_t size;

    /* Of a result. */
    enum vagus_ending ending;
    int code; /* the exit status, or the signal; the errno of an error */
    double seconds;
    uint64_t peak_memory; /* bytes; 0 if unknown */

    enum vagus_job_state state; /* in which it has ended */

    /* Of a result; 0 if unknown. */
    double gpu_seconds;       /* that it kept GPUs busy, summed */
    uint64_t peak_gpu_memory; /* bytes */
};

/* Returns 1 with the oldest event, or 0 if no job is watched or waits to be stored. Events that
 * come during other calls are kept for this one. */
int vagus_next_event(struct vagus_client *client, double timeout, const struct vagus_event **event);

/* ---- Listing ---- */

/* The library may add fields at its end. It lasts for the visit. */
struct vagus_job_info {
    int64_t id;
    const char *name, *user;
    enum vagus_job_state state;
    const char *reason;               /* why it waits, or ended so; or "" */
    double submitted, started, ended; /* since the epoch; 0 until then */
    int64_t tasks, waiting, running, succeeded, failed;
};

/* Returning anything but 0 ends the listing. */
typedef int vagus_job_visitor(const struct vagus_job_info *job, void *context);

enum { VAGUS_LIST_ENDED = 1 /* those too */, VAGUS_LIST_EVERYONES = 2 };

/* Visits this user's unfinished jobs, newest first; if `name` is not NULL, those of that name. */
int vagus_list_jobs(struct vagus_client *client, const char *name, unsigned flags,
                    vagus_job_visitor *visit, void *context);

/* Sends any query of the dispatcher's, in JSON, and returns the answer for the caller to free. */
char *vagus_query(struct vagus_client *client, const char *query);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
