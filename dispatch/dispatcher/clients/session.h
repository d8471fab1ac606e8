/* A channel of a client's connection, for the files of this folder alone.
 *
 *   clients.c   the control socket, and the bounds on connections
 *   channels.c  the sessions that share one connection
 *   session.c   one of them, and who may do what in it
 *   submit.c    a new job            input.c    its tasks
 *   predecessors.c  the ended jobs that a new one comes after
 *   watch.c     its results          groups.c   its ranks
 *   relay.c     its tasks' requests  nesting.c  jobs that come from tasks
 *   query.c     queries; query.h says which file answers each */
#pragma once

#include "dispatcher/clients/clients.h"

/* How far we believe that the client is `user`. */
enum trust {
    TRUST_NONE,  /* a node that is no submit host says so: it may only look */
    TRUST_TASK,  /* it has shown the ticket of a task there: it acts as that user */
    TRUST_USER,  /* our own kernel or a submit host says so */
    TRUST_ADMIN, /* root or our own user, on this machine */
};

struct session {
    struct clients *clients;
    uint64_t id;
    struct session *trunk; /* that of channel 0, which owns the link; it may be this one */
    uint64_t channel;
    struct link *link;
    message_sender *send; /* NULL until its first frame shows its version */
    struct account *account;
    char user[USER_NAME_SIZE];
    enum trust trust;
    struct node *node;                   /* whose worker it came through, or NULL */
    uint64_t ticket_job, ticket_attempt; /* 0 without a ticket */

    bool waiting; /* for the store */
    bool closed;  /* while it, or a session on its link, was waiting */
    bool refused; /* it takes no frame but Leave */
    bool pauses_link, awaits_drain;

    /* In a trunk. */
    struct {
        struct session *others; /* by channel */
        uint64_t reading, writing;
        unsigned pausing;
        struct session *awaiting_drain;
    } channels;

    struct job *job;               /* that it has submitted or attached to; held */
    uint64_t joining;              /* the job that is being recalled for that */
    bool attaching;                /* by an Attach, not by a Submit */
    struct submission *submission; /* not accepted yet */
    struct watch *watch;
    struct query *query; /* being answered */
    bool awaits;         /* a task is held up until its job has ended */

    struct {
        enum { RELAY_NONE, RELAY_STANDBY, RELAY_COURIER } role;
        bool was_asked;
        ARRAY(uint64_t) holding_up; /* the sessions that wait for this courier to read */

        uint64_t courier; /* that this one has asked */
        bool held_up;
    } relay;

    struct session *prev, *next; /* of the job */
    struct session *prev_trunk, *next_trunk;
    struct session *prev_to_drain, *next_to_drain;
    UT_hash_handle hh, by_channel;
};

struct clients {
    struct clients_settings settings;
    struct event_base *base;
    struct state *state;
    struct plan *plan;
    struct store *store;

    struct offload *offload;
    struct acceptor *acceptor;
    char path[PATH_MAX];
    struct session *sessions; /* by id */
    struct session *trunks;
    uint64_t last_session;
    struct account *accounts;
    size_t descriptors, most_descriptors;

    struct arena frames;
    ARRAY(uint64_t) news;          /* jobs with something to tell */
    struct unattended *unattended; /* the oldest first */
    struct groups *groups;         /* a list */
    uint64_t earlier_attempts;     /* those up to this id are from before the restart */
};

/* ---- clients.c ---- */

/* A further session on the trunk's link. */
struct session *clients_add_channel(struct session *trunk, uint64_t channel, struct error *error);

/* Gives back the session's part of the bounds. */
void clients_remove(struct session *session);
struct session *clients_find(const struct clients *clients, uint64_t id);
bool clients_is_submit_host(const struct clients *clients, const struct node *node);

/* ---- channels.c ---- */

extern const struct link_handlers SESSION_HANDLERS;

void session_send(const struct session *session, const void *message);
void session_pause_if_busy(struct session *session);

/* Its watch and its relay go on once the link has sent its backlog. */
void session_await_drain(struct session *session);

/* For a session that is being destroyed. A closed trunk goes with the last of the others. */
void channels_remove(struct session *session);

/* ---- session.c ---- */

void session_destroy(struct session *session);
int session_take_frame(struct session *session, const Pb__Frame *frame, struct error *error);

/* Says why. A trunk then hangs up, and lasts until the loop runs again. */
void session_refuse(struct session *session, int code, const char *why);

/* While it waits it takes no frames, so answers keep their order, and it is not destroyed. Resuming
 * may destroy it, so do that last. */
void session_wait(struct session *session);
void session_resume(struct session *session);

/* A ticket is good only while its task runs. Returns false if that has ended the session. */
bool session_renew_trust(struct session *session);

/* Whether it may see the job's commands and output. */
bool session_may_read(const struct session *session, const char *owner);

/* Fails, saying why, unless it may also end the job's tasks. */
int session_check_owner(const struct session *session, const struct job *job, struct error *error);

int session_no_such_job(const struct session *session, uint64_t id, struct error *error);

/* Makes that job the session's, from the history if need be, and sends Accepted. */
int session_join(struct session *session, uint64_t id, bool attaching, struct error *error);

/* ---- submit.c ---- */

int submit_take(struct session *session, const Pb__Submit *submit, struct error *error);
int submit_take_files(struct session *session, const Pb__Files *files, struct error *error);
void submit_abandon(struct session *session);

/* Fails, saying why, if the user's unfinished jobs may not take that much more memory and disk. */
int submit_check_bytes(const struct clients *clients, const struct user *user, uint64_t more,
                       struct error *error);

/* The same for a new job's staged files. */
int submit_check_staged(const struct clients *clients, const struct user *user, uint64_t bytes,
                        struct error *error);

/* ---- input.c ---- */

/* Takes Tasks, CloseInput and Cancel. */
int input_take(struct session *session, const Pb__Frame *frame, struct error *error);

/* Sends Stored, once the job and its input so far are durable. */
void input_confirm(const struct session *session);

/* A job whose input stays open, with nobody there to send it, goes on without the rest. */
void input_note_unattended(struct clients *clients, struct job *job);

/* For a session whose client has left. */
void input_cancel_if_tied(const struct session *session);
void input_tick(struct clients *clients);
void input_release(struct clients *clients);

/* ---- watch.c ---- */

int watch_start(struct session *session, const Pb__Watch *request, struct error *error);
void watch_destroy(struct watch *watch);

/* Both do nothing for a session that does not watch. */
void watch_continue(struct session *session);
void watch_tick(struct session *session);

/* ---- relay.c ---- */

/* Takes Serve, TaskRequest, TaskReply and Delivered. */
int relay_take(struct session *session, const Pb__Frame *frame, struct error *error);
void relay_hear(const struct change *change);

/* When the session's link has drained. */
void relay_continue(struct session *courier);
void relay_note_session_closed(struct session *session);

/* ---- nesting.c ---- */

/* Fills in the parent of a new job, and what follows from that. */
int nesting_settle(const struct session *session, Pb__JobSpec *spec, struct error *error);

/* For a session that watches its job to the end. Fails if that could never come. */
int nesting_begin_wait(struct session *session, struct error *error);
void nesting_end_wait(struct session *session);

/* ---- groups.c ---- */

/* For frames of the types in ranks/protocol.h. It ignores others. */
int groups_take_frame(struct session *session, uint16_t type, struct unpack *body,
                      struct error *error);
void groups_note_session_closed(struct session *session);

/* Tells the job's ranks of those that have ended. */
void groups_catch_up(struct job *job);
void groups_tick(struct clients *clients);

/* Accepts NULL. */
void groups_destroy(struct groups *groups);
void groups_destroy_all(struct clients *clients);

/* ---- query.c ---- */

void query_take(struct session *session, const Pb__Query *message);
void query_destroy(struct query *query);
