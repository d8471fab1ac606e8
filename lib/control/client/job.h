/* Submitting a job, or attaching to one, and following it. If the dispatcher goes away the client
 * reconnects and carries on, and no result or byte of output comes twice.
 *
 *     job = client_submit(socket, &spec, false, error);
 *     client_watch(job, 0, CONTROL_NONE);
 *     client_add_task(job, 1, arguments, error);
 *     client_close_input(job);
 *     while (client_await(job, &event, error) == 0 && event.type != CLIENT_ENDED)
 *         ...
 *     client_destroy(job);
 *
 * Frames travel only inside client_wait and client_await. These clients have a connection each;
 * hub.h has those that share one. */
#pragma once

#include <poll.h>

#include "control/control.h"
#include "control/job/outcome.h"
#include "control/job/spec.h"

struct client;
struct feed;
struct hub;

struct client_result {
    uint32_t index, number;
    struct string_list arguments;
    const char *node;
    const char *why_unfit; /* "" unless it could not start since that node cannot run the job */
    double start, seconds;
    enum task_outcome outcome;
    uint32_t code, attempts;
    uint64_t peak_memory, peak_gpu_memory; /* 0 if unknown, as is the next */
    double gpu_seconds;
    uint64_t sizes[2]; /* by control_stream; 0 in a JOB_LIVE job */
};

struct client_output {
    uint32_t index, number;
    const char *node;
    uint64_t attempt;
    enum control_stream stream;
    const uint8_t *data;
    size_t size;
    const struct client_result *result; /* that it leads up to; NULL in a JOB_LIVE job */
};

struct client_progress {
    uint32_t tasks, running, succeeded, failed;
    bool input_closed;
    double seconds_left; /* or NaN */
};

struct client_end {
    enum job_state state;
    uint32_t succeeded, failed, never_run;
    const char *why;
};

/* What it points to lasts until the next call on the client. */
struct client_event {
    enum {
        CLIENT_ACCEPTED, /* once: client_job_id and client_spec are known */
        CLIENT_STORED,   /* once: the job and all its input will survive a power loss */
        CLIENT_OUTPUT,
        CLIENT_RESULT, /* after all of that task's output */
        CLIENT_PROGRESS,
        CLIENT_NOTICE, /* a sentence for the user */
        CLIENT_ENDED,
    } type;
    union {
        struct client_output output;
        const struct client_result *result;
        struct client_progress progress;
        const char *notice;
        struct client_end end;
    };
};

/* Copies `spec`, with a fresh token if that is 0. Staged files are read from the current folder.
 * With `expected`, a dispatcher that is not there is assumed to be restarting, and is waited for up
 * to connection_timeout. */
struct client *client_submit(const char *socket, const Pb__JobSpec *spec, bool expected,
                             struct error *error);
struct client *client_attach(const char *socket, uint64_t job, bool expected, struct error *error);

/* This does not cancel the job. */
void client_destroy(struct client *client);

/* How long to keep trying after the dispatcher is lost. Without this call, for ever. */
void client_set_patience(struct client *client, double seconds);

/* Asks for events beyond CLIENT_STORED. `flags` are of control_watch, and `task` is a task's number
 * or CONTROL_NONE. At most once. A client that watches to the end also copies the job's files for
 * its tasks (courier.h). */
void client_watch(struct client *client, uint32_t flags, uint32_t task);

/* For a job whose first task reads input. The feed must outlive the client. */
void client_set_feed(struct client *client, struct feed *feed);

/* Tasks are kept until the dispatcher has stored them. To bound that memory, add them only while
 * client_wants_tasks. Fails with E2BIG past a limit of control/job/spec.h. */
int client_add_task(struct client *client, uint32_t number, struct string_list arguments,
                    struct error *error);
bool client_wants_tasks(const struct client *client);
void client_close_input(struct client *client);

/* Closes the input, and drops the tasks that have not started. */
void client_drop_waiting(struct client *client);

/* Also closes the input. CLIENT_ENDED follows, if watching, when the tasks are gone. */
void client_cancel(struct client *client);

/* Returns 1 with the next event that has come, or 0 when it is time for client_wait. */
int client_next(struct client *client, struct client_event *event, struct error *error);

/* Sends and receives. Returns when there may be an event or room for tasks, when one of up to 7
 * `others` has `revents`, on a signal, or after `seconds`, which may be INFINITY. */
void client_wait(struct client *client, struct pollfd *others, size_t count, double seconds);

/* The last two in one: blocks until there is an event. */
int client_await(struct client *client, struct client_event *event, struct error *error);

uint64_t client_job_id(const struct client *client);
const char *client_socket(const struct client *client);
struct hub *client_hub(const struct client *client);
void *client_owner(const struct client *client);

/* After attaching, it has no environment. */
const Pb__JobSpec *client_spec(const struct client *client);
