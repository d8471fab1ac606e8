#include "dispatcher/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/control.h"
#include "control/state_folder.h"
#include "control/v1/refusal.h"
#include "dispatcher/attempt.h"
#include "dispatcher/groups.h"
#include "dispatcher/query.h"
#include "dispatcher/submit.h"
#include "dispatcher/v1/v1.h"
#include "dispatcher/watch.h"

/* A client that asks and does not read is not listened to past this backlog. */
enum { MOST_SESSIONS = 32768, MOST_BACKLOG = 1 << 20 };

struct sessions {
    struct dispatcher *dispatcher;
    struct acceptor *acceptor;
    char path[PATH_MAX];
    struct session *by_id;
    uint64_t last_id;
    struct arena arena;
};

static bool may_change(const struct session *session, const struct job *job)
{
    if (session->trust == TRUST_TASK)
        return job->id == session->ticket_job;
    return session->trust == TRUST_ADMIN ||
           (session->trust == TRUST_USER && strcmp(session->user, job->user->name) == 0);
}

bool session_owns(const struct session *session, const struct job *job)
{
    return may_change(session, job) ||
           (!session->node && session->trust == TRUST_USER &&
            string_list_has(string_list_of(&session->dispatcher->settings->readers),
                            session->user));
}

struct job *session_find_own_job(const struct session *session, uint64_t id, struct error *error)
{
    struct job *job = jobs_look_up(session->dispatcher, id, error);

    if (!job || (session->attaches ? session_owns : may_change)(session, job))
        return job;
    if (session->trust == TRUST_NONE)
        error_set(error, EACCES, "%s is not a submit host, so its users may only look",
                  session->node->name);
    else if (session->trust == TRUST_TASK)
        error_set(error, EACCES, "a task may act for its own job only");
    else
        error_set(error, EACCES, "job %" PRIu64 " belongs to %s", id, job->user->name);
    return NULL;
}

void session_join_job(struct session *session, struct job *job)
{
    session->job = job;
    DL_APPEND(job->sessions, session);
}

void session_refuse(struct session *session, int code, const char *why)
{
    if (session->send)
        session->send(session->link, &(Pb__Refused){MESSAGE(refused), .error = code, .text = why});
    else
        message_refuse_any_version(session->link, code, why);
    link_finish(session->link, why);
}

static void session_destroy(struct session *session)
{
    struct job *job = session->job;

    if (job) {
        DL_DELETE(job->sessions, session);
        if (job->ended)
            spool_close(&job->spool);
    }
    groups_note_session_closed(session);
    submit_abandon(session);
    watch_destroy(session->watch);
    link_destroy(session->link);
    HASH_DEL(session->dispatcher->sessions->by_id, session);
    free(session);
}

/* A ticket is no secret: it counts only from the task's node and user, who could as well have
 * attached a debugger. */
static int take_ticket(struct session *session, const char *ticket, struct error *error)
{
    const char *dash = strchr(ticket, '-');
    const struct attempt *attempt =
        dash ? attempts_find(session->dispatcher, strtoull(dash + 1, NULL, 16)) : NULL;

    if (session->ticket_attempt)
        return error_set(error, EALREADY, "a connection shows one ticket");
    if (!attempt || (session->node && attempt->node != session->node) ||
        strcmp(attempt->job->user->name, session->user) != 0)
        return error_set(error, EACCES, "$VAGUS_TICKET names no task that %s runs on this node",
                         session->user);
    session->trust = TRUST_TASK;
    session->ticket_job = attempt->job->id;
    session->ticket_attempt = attempt->id;
    return 0;
}

static int take_frame(struct session *session, uint16_t type, struct unpack *body,
                      struct error *error)
{
    struct arena *arena = &session->dispatcher->sessions->arena;

    arena_reset(arena);
    if (!session->send)
        session->send = type == FRAME_MESSAGE ? message_send : v1_send_to_client;

    const Pb__Frame *frame = type == FRAME_MESSAGE ? message_unpack_frame(body, arena)
                                                   : v1_read_client_frame(type, body, arena);
    if (!frame)
        return groups_take_frame(session, type, body, error);
    session->attaches = frame->kind_case == PB__FRAME__KIND_ATTACH;
    if ((frame->kind_case == PB__FRAME__KIND_TASKS ||
         frame->kind_case == PB__FRAME__KIND_CLOSE_INPUT ||
         frame->kind_case == PB__FRAME__KIND_CANCEL) &&
        session->job && !session_find_own_job(session, session->job->id, error))
        return -1;
    switch (frame->kind_case) {
    case PB__FRAME__KIND_QUERY:
        query_answer(session, frame->query);
        return 0;
    case PB__FRAME__KIND_TICKET:
        return take_ticket(session, frame->ticket->ticket, error);
    case PB__FRAME__KIND_SUBMIT:
    case PB__FRAME__KIND_FILES:
    case PB__FRAME__KIND_TASKS:
    case PB__FRAME__KIND_CLOSE_INPUT:
    case PB__FRAME__KIND_ATTACH:
    case PB__FRAME__KIND_CANCEL:
        return submit_take_frame(session, frame, error);
    case PB__FRAME__KIND_WATCH:
        return watch_start(session, frame->watch, error);
    default:
        return 0;
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct session *session = context;
    struct error error;

    if (take_frame(session, type, body, &error) < 0)
        session_refuse(session, errno, error.text);
    else if (link_backlog(session->link) > MOST_BACKLOG)
        link_set_paused(session->link, true);
}

static void on_closed(void *session, const char *why UNUSED)
{
    session_destroy(session);
}

static void on_drained(void *context)
{
    struct session *session = context;

    link_set_paused(session->link, false);
    watch_continue(session);
}

static struct session *add(struct sessions *sessions, int socket, const char *user)
{
    static const struct link_handlers handlers = {on_frame, on_closed, on_drained};
    struct session *session = calloc(1, sizeof *session);

    if (!session) {
        file_close(socket);
        return NULL;
    }
    session->dispatcher = sessions->dispatcher;
    session->id = ++sessions->last_id;
    snprintf(session->user, sizeof session->user, "%s", user);
    session->link = link_from_socket(sessions->dispatcher->base, socket, &handlers, session);
    if (session->link)
        HASH_ADD(hh, sessions->by_id, id, sizeof session->id, session);
    if (HASH_ADD_FAILED(session)) {
        link_destroy(session->link);
        free(session);
        return NULL;
    }
    if (HASH_COUNT(sessions->by_id) > MOST_SESSIONS)
        session_refuse(session, EAGAIN, "the dispatcher has as many clients as it takes");
    return session;
}

void sessions_add_remote(struct sessions *sessions, int socket, const char *user, struct node *node)
{
    struct session *session = add(sessions, socket, user);

    if (!session)
        return;
    session->node = node;
    session->trust = node_is_submit_host(node) ? TRUST_USER : TRUST_NONE;
}

static void on_identified(void *sessions, int socket, uid_t user, const char *name)
{
    struct session *session = add(sessions, socket, name);

    if (session)
        session->trust = user == 0 || user == geteuid() ? TRUST_ADMIN : TRUST_USER;
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    struct sessions *sessions = context;

    user_identify(sessions->dispatcher->offload, socket, on_identified, sessions);
}

struct session *sessions_find(const struct sessions *sessions, uint64_t id)
{
    struct session *session;

    HASH_FIND(hh, sessions->by_id, &id, sizeof id, session);
    return session;
}

void sessions_tick(struct sessions *sessions)
{
    for (struct session *session = sessions->by_id; session; session = session->hh.next)
        watch_report_progress(session);
}

static int start_listening(struct sessions *sessions, struct error *error)
{
    const struct dispatcher *dispatcher = sessions->dispatcher;

    if (file_path(sessions->path, error, "%s/" STATE_CONTROL_SOCKET, dispatcher->settings->folder) <
        0)
        return -1;

    int listener = socket_listen_local(sessions->path, 0666, error);
    if (listener < 0)
        return -1;
    sessions->acceptor = acceptor_create(dispatcher->base, listener, on_accepted, sessions);
    return sessions->acceptor ? 0 : error_no_memory(error);
}

struct sessions *sessions_create(struct dispatcher *dispatcher, struct error *error)
{
    struct sessions *sessions = calloc(1, sizeof *sessions);

    if (!sessions) {
        error_no_memory(error);
        return NULL;
    }
    sessions->dispatcher = dispatcher;
    if (start_listening(sessions, error) == 0)
        return sessions;
    free(sessions);
    return NULL;
}

void sessions_destroy(struct sessions *sessions)
{
    if (!sessions)
        return;
    for (struct session *session = sessions->by_id, *following; session; session = following) {
        following = session->hh.next;
        session_destroy(session);
    }
    unlink(sessions->path);
    acceptor_destroy(sessions->acceptor);
    arena_release(&sessions->arena);
    free(sessions);
}
