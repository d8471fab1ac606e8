/* vagus-wrapper: stands between the worker and a task that needs more than a command and two
 * pipes. It is a part of the task, with its user's rights and within its limits, so a slow disk or
 * a large file holds up nothing else.
 *
 *   places.c   variables and host files that tell of the job's nodes
 *   sandbox.c  a folder for the task, on a node that lacks the job's
 *   fetch.c    its input files            returns.c  the files that it returns
 *   command.c  runs the command           streams.c  its standard input and its terminal
 *   channel.c  requests to the job's client, which the dispatcher relays */
#pragma once

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/array.h"
#include "control/client/connection.h"
#include "control/job/wrapping.h"

enum { EXIT_TROUBLE = 125 };

struct channel {
    struct connection connection;
    double retry_at, pause;
    double deserted_since; /* by the job's client; or 0 */
    bool has_complained;
};

struct wrapper {
    /* From the command line. The lists are string_lists. */
    struct pack inputs, returns, variables;
    const char *stream_paths[2]; /* by control_stream; NULL leaves it to the worker's pipe */
    const char *private_folder;  /* of the job on this node; or "" */
    bool copies;                 /* the node lacks the job's folder */
    time_t staged_at;
    bool cleans_up, appends, reads_input, hangs_up;
    bool has_terminal;
    unsigned short rows, columns;
    int ignored_signal;
    unsigned long rank_cpus; /* 0 unless the task is to be told of the job's nodes */
    char **direct;           /* tried first, unless NULL */
    char **shell;

    struct channel channel;
    char sandbox[PATH_MAX]; /* "" unless it has one */
    Pb__TaskReply *fetched; /* has its input files, by path; or NULL */
    struct pack returned;   /* a string_list of paths */
};

/* ---- channel.c ---- */

/* Connects if that is due, and returns whether it is connected. Every request on an earlier
 * connection is lost. */
bool channel_connect(struct channel *channel);

/* Returns 1 with a reply that lasts until the next, or 0. Fails with ECONNRESET when the connection
 * is lost, and otherwise for good. */
int channel_next(struct channel *channel, const Pb__TaskReply **reply, struct error *error);

/* The same, but it blocks. NULL on failure. */
const Pb__TaskReply *channel_await(struct channel *channel, struct error *error);

/* Runs `exchange` on one connection after another, until it ends other than by losing one. */
int channel_persist(struct wrapper *wrapper, int (*exchange)(struct wrapper *, struct error *),
                    struct error *error);

/* How many requests may be unanswered. */
enum { CHANNEL_WINDOW = 6 };

/* ---- The steps, in their order ---- */

int sandbox_enter(struct wrapper *wrapper, struct error *error);
int fetch_inputs(struct wrapper *wrapper, struct error *error);
int places_set_variables(const struct wrapper *wrapper, struct error *error);

/* Becomes the command, if there is nothing to do beside or after it. Else returns how it ended, as
 * from wait(2), with all signals blocked. */
int command_run(struct wrapper *wrapper, struct error *error);

int returns_send(struct wrapper *wrapper, struct error *error);

/* Says so if files are lost. */
void sandbox_leave(const struct wrapper *wrapper);

/* Whether the file is staged or an input, and has not been changed. */
bool sandbox_was_given(const struct wrapper *wrapper, const char *path, const struct stat *status);
bool fetch_is_unchanged(const struct wrapper *wrapper, const char *path, const struct stat *status);

/* ---- streams.c ---- */

/* Passes standard input to `near`, a pipe or a terminal, and a terminal's output back, until
 * `signals` is readable. Start it zeroed but for `near`, which may be -1. */
struct streams {
    int near;
    bool is_terminal;
    struct pack unwritten;
    size_t written;
    uint64_t received;
    bool asked, input_ended, output_ended;
};

/* Fails if the command cannot get the rest of its input. */
int streams_pass(struct streams *streams, struct channel *channel, int signals,
                 struct error *error);
void streams_end_input(struct streams *streams);

/* Passes on what a terminal still holds. */
void streams_close(struct streams *streams);
