/* Clients' connections, and who may do what on them. */
#pragma once

#include "base/link.h"
#include "dispatcher/job.h"

/* How far we believe that the client is `user`. */
enum trust {
    TRUST_NONE,  /* a node that is no submit host says so: it may only look */
    TRUST_TASK,  /* it has shown the ticket of a task there: it acts for that job alone */
    TRUST_USER,  /* our own kernel or a submit host says so */
    TRUST_ADMIN, /* root or our own user, on this machine */
};

struct session {
    struct dispatcher *dispatcher;
    uint64_t id;
    struct link *link;
    message_sender *send; /* NULL until its first frame */
    char user[USER_NAME_SIZE];
    enum trust trust;
    struct node *node;       /* whose worker it came through, or NULL */
    uint64_t ticket_job;     /* 0 without a ticket */
    uint64_t ticket_attempt; /* likewise */

    struct job *job;     /* that it has submitted or attached to */
    struct job *staging; /* not accepted until its files have come */
    uint64_t staged;
    bool attaches; /* with the frame at hand */
    struct watch *watch;

    struct session *prev, *next; /* of the job */
    UT_hash_handle hh;
};

/* Listens on the control socket. */
struct sessions *sessions_create(struct dispatcher *dispatcher, struct error *error);
void sessions_destroy(struct sessions *sessions);

/* Takes over one end of a tunnel from that node. */
void sessions_add_remote(struct sessions *sessions, int socket, const char *user,
                         struct node *node);

struct session *sessions_find(const struct sessions *sessions, uint64_t id);
void sessions_tick(struct sessions *sessions);

/* Whether it may see the job's commands and output, and end its tasks. */
bool session_owns(const struct session *session, const struct job *job);

/* The job with that id if the session owns it; otherwise fails, saying why not. */
struct job *session_find_own_job(const struct session *session, uint64_t id, struct error *error);

void session_join_job(struct session *session, struct job *job);

/* Says why, and hangs up. The session lasts until the loop runs again. */
void session_refuse(struct session *session, int code, const char *why);
