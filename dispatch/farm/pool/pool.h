/* The carrier at a pool's leader.
 *
 *   calls.c     the calls of vagus/pool.h
 *   pool.c      the workers' connections, and their ends
 *   job.c       workers as the tasks of a job, whose numbers are their peers
 *   children.c  workers as child processes
 *   gate.c      how the first kind connects
 *   stream.c    messages over a socket
 *   member.c    the other end */
#pragma once

#include "base/doorbell.h"
#include "control/request/request.h"
#include "farm/pool/gate.h"
#include "farm/pool/stream.h"
#include "vagus/pool.h"

struct pool_worker {
    int peer;
    struct stream stream;
    enum { NOT_CONNECTED, CONNECTED, CUT_OFF } connection;
    bool awaits_room, has_spoken;
    double cut_at;

    int process; /* a child's pidfd, or -1 */
    pid_t pid;

    unsigned entrances;       /* of the gate, when it was asked for */
    struct pack early_errors; /* what it has printed before it has spoken */
    struct pool_worker *prev, *next;
};

struct news;

struct pool {
    struct carrier carrier;
    char socket[PATH_MAX]; /* the dispatcher's, or "" */
    struct pack command;   /* a string_list */
    struct vagus_options *options;
    struct job_request request;
    unsigned most_workers, slots; /* the second of each */
    double idle_seconds;
    vagus_output_handler *output;
    void *output_context;

    int poller;
    struct doorbell doorbell;
    ARRAY(struct pool_worker *) by_peer; /* NULL for those that are gone */
    struct pool_worker *workers;
    struct news *news;  /* deliveries that wait */
    bool has_lost_news; /* for lack of memory */
    bool is_aborted;
    double next_cut_review;

    struct gate *gate;
    struct client *job, *ending_job;
    int first_peer_of_job;
    struct pack unfit_nodes; /* a string_list, of that job */
    bool job_has_worked;
    bool is_full; /* further workers fail to start, on every node */
};

/* What an event of the poller is about. The peer is in the bits above these. */
enum pool_source { SOURCE_STREAM, SOURCE_PROCESS, SOURCE_GATE, SOURCE_JOB, SOURCE_KINDS };

/* ---- pool.c ---- */

struct pool *pool_create(const char *socket, const char *const *argv,
                         const struct vagus_options *options, struct error *error);

/* Returns its peer, which is reported lost if it never comes up. */
int pool_start_worker(struct pool *pool);

/* No worker is wanted any more: those that are awaited are given up. The others have been told to
 * stop, or are about to be. */
void pool_rest(struct pool *pool);
void pool_kill_workers(struct pool *pool);

void pool_note_nodes(struct pool *pool, const struct survey *survey);

/* Has the doorbell ring by then at the latest. */
void pool_rearm(struct pool *pool, double due);

void pool_output(const struct pool *pool, int stream, const void *data, size_t size);

/* For job.c and children.c. */
int pool_watch(struct pool *pool, int operation, int descriptor, enum pool_source source, int peer);
int pool_connect(struct pool *pool, struct pool_worker *worker, int socket);
struct pool_worker *pool_find(const struct pool *pool, uint32_t peer);

/* Takes in what it has sent. Call it before judging a worker whose process has ended. */
void pool_drain(struct pool *pool, struct pool_worker *worker);

/* Frees it. `why` may be NULL. */
void pool_lose(struct pool *pool, struct pool_worker *worker, const char *why);

/* The tasks that wait fail, for that reason. */
void pool_give_up(struct pool *pool, const char *why);

/* ---- job.c ---- */

int pool_job_prepare(struct pool *pool, struct error *error);
void pool_job_add(struct pool *pool, struct pool_worker *worker);

/* When the descriptor of either job is readable. */
void pool_job_serve(struct pool *pool);

/* Its output is read on until it has ended. The next worker begins a new job. */
void pool_job_end(struct pool *pool, bool cancels);
void pool_job_release(struct pool *pool);

/* ---- children.c ---- */

void children_add(struct pool *pool, struct pool_worker *worker);
void children_take_end(struct pool *pool, struct pool_worker *worker);

/* With its process group. Does nothing for a worker that is no child. */
void children_kill(struct pool *pool, struct pool_worker *worker);
