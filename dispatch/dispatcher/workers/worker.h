/* A worker's connection, for the files of this folder alone.
 *
 *   workers.c  connections, from the handshake on
 *   admit.c    the Hello: whether it may join, and how what it holds squares with the state
 *   enrol.c    a token that is traded for a key
 *   heads.c    what workers and the standby are told of each other
 *   relay.c    connections that are for the relay process
 *   reports.c  what it says of its attempts, and their output
 *   orders.c   what it is told of events
 *   files.c    staged files on their way to it
 *   metrics.c  its node's metrics, from gmetad */
#pragma once

#include <openssl/ssl.h>

#include "base/log.h"
#include "dispatcher/state/attempt.h"
#include "dispatcher/workers/workers.h"

struct worker {
    struct workers *all;
    struct node *node; /* NULL until it is admitted */
    struct link *link; /* NULL until the handshake is over */
    message_sender *send;
    double heard, spoke;
    uint64_t frames_sent; /* by the last tick */
    uint64_t enrolment;   /* random, while it waits for its key */
    bool paused;          /* until the store has caught up with its output */

    struct event *first_bytes; /* until those have shown what it is */
    bool greets_slowly;
    struct handshake *handshake;
    struct tunnels *tunnels;
    struct transfer *transfers;
    struct worker *prev, *next;
    char peer[ADDRESS_TEXT_SIZE];
    char name[NODE_NAME_SIZE]; /* as its key proves */
};

struct workers {
    struct workers_settings settings;
    struct event_base *base;
    struct state *state;
    struct store *store;
    SSL_CTX *tls;
    struct acceptor *acceptor;
    struct worker *strangers, *proven; /* before and after the handshake, oldest first */
    size_t stranger_count;
    ARRAY(size_t) unreleased; /* by node: attempts that are over, and not yet safe */
    struct metrics *metrics;
    struct arena frames, orders; /* for what is being read, and sent */
    double started, last_tick;
    char address[ADDRESS_PUBLIC_SIZE], machine[MACHINE_ID_SIZE];
    struct pack heads; /* a string list, as workers were last told */
    struct {
        int socket; /* or -1 */
        pid_t process;
        struct complaint complaint;
    } relay;
    struct complaint refusals;
};

/* ---- workers.c ---- */

extern const struct link_handlers WORKER_HANDLERS;

void worker_send(struct worker *worker, const void *message);

/* Closes the node's connection, if it has one. Its attempts stay. */
void worker_disconnect(struct node *node, enum node_presence presence, const char *why);

/* ---- admit.c ---- */

void admit(struct worker *worker, const Pb__Hello *hello);

void admit_refuse(struct worker *worker, int code, const char *why);
Pb__Welcome admit_welcome(const struct workers *workers);

/* ---- enrol.c ---- */

void enrol(struct worker *worker, const Pb__Hello *hello);

/* ---- heads.c ---- */

void heads_tell(struct worker *worker);
void heads_tick(struct workers *workers);

/* ---- relay.c ---- */

/* Takes over a socket whose greeting has come whole. */
void relay_admit(struct workers *workers, int socket);
void relay_release(struct workers *workers);

/* ---- reports.c ---- */

/* Takes Started, Running, Returned, Finished, Printed and Prepared. False if the frame is
 * malformed. */
bool reports_take(struct worker *worker, const Pb__Frame *frame);

/* ---- orders.c ---- */

void orders_hear(struct workers *workers, const struct change *change);

/* The worker keeps the attempt until all events so far are durable, and then forgets it. */
void orders_release(struct workers *workers, struct node *node, uint64_t attempt);

void orders_send_limits(struct worker *worker, const struct job *job);

/* While the journal fails, results pile up on workers. This keeps a Hello able to list them all. */
void orders_check_backlog(struct worker *worker);

/* ---- files.c ---- */

void files_start(struct worker *worker, struct job *job);
void files_cancel(struct worker *worker, const struct job *job);

/* Sends as far as the link has room. */
void files_continue(struct worker *worker);
void files_abandon(struct worker *worker);

/* ---- metrics.c ---- */

struct metrics *metrics_create(struct workers *workers);
void metrics_destroy(struct metrics *metrics);

/* Asks for the values of a node that has just connected. */
void metrics_note_node(struct metrics *metrics, const struct node *node);
void metrics_forward(struct worker *worker, const Pb__Datagram *message);
void metrics_tick(struct metrics *metrics);
