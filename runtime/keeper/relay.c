#include "keeper/relay.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>

#include "control/ranks/protocol.h"
#include "keeper/pump.h"

enum { WINDOW = 512 << 10 };

struct relay {
    struct link *session;
    uint32_t member;
    struct bufferevent *stream; /* NULL once it is closed */
    size_t unconfirmed;         /* sent, and not yet credited */
    size_t owed;                /* received, and not yet credited */
    bool ending;
};

struct pack *relay_begin(struct link *session, uint32_t member, enum meeting_signal signal)
{
    struct pack *body = link_begin(session, RANK_FORWARD);

    pack_u32(body, member);
    pack_u8(body, signal);
    return body;
}

static void close_stream(struct relay *relay)
{
    if (relay->stream)
        bufferevent_free(relay->stream);
    relay->stream = NULL;
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct relay *relay = context;
    size_t size = evbuffer_get_length(bufferevent_get_input(stream));
    uint8_t *place = pack_extend(relay_begin(relay->session, relay->member, SIGNAL_DATA), size);

    if (place)
        bufferevent_read(stream, place, size);
    link_end(relay->session);
    relay->unconfirmed += size;
    if (relay->unconfirmed >= WINDOW)
        bufferevent_disable(stream, EV_READ);
}

static void on_drained(struct bufferevent *stream UNUSED, void *context)
{
    struct relay *relay = context;

    if (relay->ending) {
        close_stream(relay);
    } else if (relay->owed >= WINDOW / 4) {
        pack_u32(relay_begin(relay->session, relay->member, SIGNAL_CREDIT), relay->owed);
        link_end(relay->session);
        relay->owed = 0;
    }
}

static void on_ended(struct bufferevent *stream, short what, void *context)
{
    struct relay *relay = context;

    /* What the local end wrote before it closed is still to be read. */
    if (what & BEV_EVENT_WRITING && !relay->ending) {
        bufferevent_enable(stream, EV_READ);
        return;
    }
    relay_begin(relay->session, relay->member, SIGNAL_CLOSE);
    link_end(relay->session);
    close_stream(relay);
}

struct relay *relay_create(struct event_base *base, struct link *session, uint32_t member,
                           int *socket)
{
    struct relay *relay = malloc(sizeof *relay);
    struct bufferevent *stream = relay ? pump_open_pair(base, socket) : NULL;

    if (!stream) {
        free(relay);
        return NULL;
    }
    *relay = (struct relay){.session = session, .member = member, .stream = stream};
    bufferevent_setcb(stream, on_readable, on_drained, on_ended, relay);
    bufferevent_enable(stream, EV_READ | EV_WRITE);
    return relay;
}

void relay_destroy(struct relay *relay)
{
    if (relay)
        close_stream(relay);
    free(relay);
}

void relay_take(struct relay *relay, enum meeting_signal signal, struct unpack *body)
{
    if (!relay->stream)
        return;
    if (signal == SIGNAL_DATA) {
        relay->owed += body->left;
        if (bufferevent_write(relay->stream, body->next, body->left) < 0)
            on_ended(relay->stream, BEV_EVENT_ERROR, relay);
    } else if (signal == SIGNAL_CREDIT) {
        size_t credit = unpack_u32(body);

        relay->unconfirmed -= credit < relay->unconfirmed ? credit : relay->unconfirmed;
        if (relay->unconfirmed < WINDOW)
            bufferevent_enable(relay->stream, EV_READ);
    } else if (signal == SIGNAL_CLOSE) {
        relay->ending = true;
        if (evbuffer_get_length(bufferevent_get_output(relay->stream)) == 0)
            close_stream(relay);
    }
}
