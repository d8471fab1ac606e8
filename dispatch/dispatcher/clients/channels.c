/* One connection: which session each frame belongs to, and when the link is paused. */
#include <errno.h>
#include <utlist.h>

#include "dispatcher/clients/session.h"
#include "dispatcher/v1/v1.h"

/* A client that asks and does not read is not listened to past this backlog. */
enum { MOST_BACKLOG = 1 << 20 };

static void send_on(struct session *trunk, uint64_t channel, const void *message)
{
    if (trunk->channels.writing != channel)
        trunk->send(trunk->link, &(Pb__Channel){MESSAGE(channel), .number = channel});
    trunk->channels.writing = channel;
    trunk->send(trunk->link, message);
}

void session_send(const struct session *session, const void *message)
{
    send_on(session->trunk, session->channel, message);
}

void session_pause_if_busy(struct session *session)
{
    struct session *trunk = session->trunk;
    bool pauses = session->waiting || session->relay.held_up;

    trunk->channels.pausing += pauses - session->pauses_link;
    session->pauses_link = pauses;
    link_set_paused(trunk->link,
                    trunk->channels.pausing > 0 || link_backlog(trunk->link) > MOST_BACKLOG);
}

void session_await_drain(struct session *session)
{
    if (!session->awaits_drain)
        DL_APPEND2(session->trunk->channels.awaiting_drain, session, prev_to_drain, next_to_drain);
    session->awaits_drain = true;
}

static void cease_to_await_drain(struct session *session)
{
    if (session->awaits_drain)
        DL_DELETE2(session->trunk->channels.awaiting_drain, session, prev_to_drain, next_to_drain);
    session->awaits_drain = false;
}

void channels_remove(struct session *session)
{
    struct session *trunk = session->trunk;

    cease_to_await_drain(session);
    if (session == trunk) {
        link_destroy(session->link);
        return;
    }
    session->waiting = session->relay.held_up = false;
    session_pause_if_busy(session);
    if (session->by_channel.tbl)
        HASH_DELETE(by_channel, trunk->channels.others, session);
    if (trunk->closed && !trunk->waiting && !trunk->channels.others)
        session_destroy(trunk);
}

/* NULL for a channel that is not open. */
static struct session *find_addressee(struct session *trunk, const Pb__Frame *frame)
{
    uint64_t channel = trunk->channels.reading;
    struct session *session;
    struct error error;

    if (channel == 0)
        return trunk;
    HASH_FIND(by_channel, trunk->channels.others, &channel, sizeof channel, session);
    if (session ||
        (frame->kind_case != PB__FRAME__KIND_SUBMIT && frame->kind_case != PB__FRAME__KIND_ATTACH))
        return session;
    session = clients_add_channel(trunk, channel, &error);
    if (!session)
        send_on(trunk, channel,
                &(Pb__Refused){MESSAGE(refused), .error = errno, .text = error.text});
    return session;
}

static void route(struct session *trunk, const Pb__Frame *frame)
{
    struct error error;

    if (frame->kind_case == PB__FRAME__KIND_CHANNEL) {
        trunk->channels.reading = frame->channel->number;
        return;
    }

    struct session *session = find_addressee(trunk, frame);
    if (session && session != trunk && frame->kind_case == PB__FRAME__KIND_LEAVE) {
        input_cancel_if_tied(session);
        session_destroy(session);
    } else if (session && !session->refused) {
        if (session_take_frame(session, frame, &error) < 0)
            session_refuse(session, errno, error.text);
        session_pause_if_busy(session);
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct session *trunk = context;
    struct arena *arena = &trunk->clients->frames;
    struct error error;

    store_advance(trunk->clients->state);
    if (!trunk->send)
        trunk->send = type == FRAME_MESSAGE ? message_send : v1_send_to_client;
    if (!session_renew_trust(trunk))
        return;

    const Pb__Frame *frame = type == FRAME_MESSAGE ? message_unpack_frame(body, arena)
                                                   : v1_read_client_frame(type, body, arena);
    if (frame)
        route(trunk, frame);
    else if (groups_take_frame(trunk, type, body, &error) < 0)
        session_refuse(trunk, errno, error.text);
    arena_reset(arena);
    session_pause_if_busy(trunk);
}

static void close_session(struct session *session)
{
    input_cancel_if_tied(session);
    session->closed = true;
    if (!session->waiting && !session->channels.others)
        session_destroy(session);
}

static void on_closed(void *context, const char *why UNUSED)
{
    struct session *trunk = context, *session, *following;

    store_advance(trunk->clients->state);
    HASH_ITER (by_channel, trunk->channels.others, session, following)
        close_session(session);
    close_session(trunk);
}

static void on_drained(void *context)
{
    struct session *trunk = context, *session;

    session_pause_if_busy(trunk);
    while ((session = trunk->channels.awaiting_drain) && link_backlog(trunk->link) < WIRE_BACKLOG) {
        cease_to_await_drain(session);
        watch_continue(session);
        relay_continue(session);
    }
}

const struct link_handlers SESSION_HANDLERS = {on_frame, on_closed, on_drained};
