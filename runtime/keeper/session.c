#include "keeper/session.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "control/client/connection.h"
#include "control/ranks/protocol.h"
#include "control/ranks/unconfirmed.h"

static const double FIRST_PAUSE = 0.05, LONGEST_PAUSE = 0.5;

struct session {
    struct event_base *base;
    const struct entry *entry;
    const struct link_handlers *handlers;
    void *context;

    struct link *link; /* NULL while it is lost */
    struct unconfirmed sent;
    uint32_t received, member;
    uint16_t type; /* of the frame in `scratch` */
    struct pack scratch;

    struct event *retry, *deadline;
    double pause;
    bool is_over; /* the coordinator has had its last word */
    bool is_leaving;
};

static void give_up(struct session *session, const char *why)
{
    session->handlers->closed(session->context, why);
}

/* Other calls wait for the head as any client does, but a rank that has finished need not. */
static void bound_leaving(struct session *session)
{
    if (session->is_leaving && !session->link && !evtimer_pending(session->deadline, NULL))
        loop_after(session->deadline, connection_timeout());
}

static void on_deadline(evutil_socket_t descriptor UNUSED, short what UNUSED, void *session)
{
    give_up(session, "its head has not come back");
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct session *session = context;
    struct unpack fields = *body;
    uint32_t first_field = unpack_u32(&fields);

    session->pause = 0;
    if (type == RANK_HEARD) {
        unconfirmed_confirm(&session->sent, first_field);
        return;
    }
    if (type == RANK_WELCOME)
        session->member = first_field;
    session->is_over |=
        type == FRAME_MESSAGE || (type == RANK_GONE && first_field == session->member);
    if (session->entry->ticket && rank_frame_is_counted(type)) {
        pack_u32(link_begin(session->link, RANK_TAKEN), ++session->received);
        link_end(session->link);
    }
    session->handlers->frame(session->context, type, body);
}

static void on_closed(void *context, const char *why)
{
    struct session *session = context;

    if (!session->entry->ticket || session->is_over) {
        give_up(session, why);
        return;
    }
    link_destroy(session->link);
    session->link = NULL;
    session->pause = fmin(fmax(2 * session->pause, FIRST_PAUSE), LONGEST_PAUSE);
    loop_after(session->retry, session->pause);
    bound_leaving(session);
}

static int attach(struct session *session, int socket)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};

    session->link = socket < 0 ? NULL : link_from_socket(session->base, socket, &handlers, session);
    if (session->link && session->entry->ticket)
        message_send(session->link,
                     &(Pb__Ticket){MESSAGE(ticket), .ticket = session->entry->ticket});
    return session->link ? 0 : -1;
}

static void send_again(void *link, uint16_t type, const void *body, size_t size)
{
    link_send(link, type, body, size);
}

/* While it has no head, the worker accepts and hangs up. */
static void on_retry(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct session *session = context;
    int socket = socket_connect_local(session->entry->worker, NULL);

    if (socket < 0 && errno == EAGAIN) {
        loop_after(session->retry, LONGEST_PAUSE);
        return;
    }
    if (attach(session, socket) < 0 || session->sent.frames.failed) {
        give_up(session, "its worker is gone");
        return;
    }

    struct pack *body = link_begin(session->link, RANK_RESUME);
    pack_u32(body, session->sent.first);
    pack_u32(body, session->received);
    link_end(session->link);
    unconfirmed_each(&session->sent, send_again, session->link);
}

struct session *session_create(struct event_base *base, const struct entry *entry, int socket,
                               const struct link_handlers *handlers, void *context)
{
    struct session *session = malloc(sizeof *session);

    if (!session) {
        file_close(socket);
        return NULL;
    }
    *session = (struct session){.base = base,
                                .entry = entry,
                                .handlers = handlers,
                                .context = context,
                                .member = NO_MEMBER,
                                .retry = evtimer_new(base, on_retry, session),
                                .deadline = evtimer_new(base, on_deadline, session)};
    if (attach(session, socket) == 0 && session->retry && session->deadline)
        return session;
    session_destroy(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    link_destroy(session->link);
    loop_free_event(session->retry);
    loop_free_event(session->deadline);
    pack_release(&session->sent.frames);
    pack_release(&session->scratch);
    free(session);
}

struct pack *session_begin(struct session *session, uint16_t type)
{
    session->type = type;
    pack_reset(&session->scratch);
    return &session->scratch;
}

struct pack *session_begin_note(struct session *session, uint32_t member, enum note note)
{
    struct pack *body = session_begin(session, RANK_FORWARD);

    pack_u32(body, member);
    pack_u8(body, note);
    return body;
}

void session_end(struct session *session)
{
    const struct pack *body = &session->scratch;

    if (session->entry->ticket && rank_frame_is_counted(session->type))
        unconfirmed_add(&session->sent, session->type, body->data, body->size);
    if (session->link)
        link_send(session->link, session->type, body->data, body->size);
    session->is_leaving |= session->type == RANK_LEAVE;
    bound_leaving(session);
}
