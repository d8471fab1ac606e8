#include "keeper/meeting.h"

#include <errno.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "control/ranks/protocol.h"
#include "keeper/nearby.h"
#include "keeper/pump.h"

/* Long enough for one lost SYN, which is sent again after a second. */
static const double CONNECT_SECONDS = 1.5;

/* A rank on this machine that has not answered by then is tried over TCP. */
static const double NEARBY_SECONDS = 5;

/* Bounds a rank's shared memory, and the rings that it polls. Further peers are reached by TCP. */
enum { MOST_RINGS = 64 };

struct meeting {
    UT_hash_handle hh;
    struct meetings *all;
    uint32_t member;
    struct address address;
    bool encrypts;
    bool silent; /* our attempt to connect to it got no answer at all */
    bool has_ring;
    enum { IDLE, UNDER_WAY, OVER } stage;

    int socket; /* while it connects */
    int memory; /* for a ring, during the handshake; or -1 */
    struct event *connecting;
    struct handshake *handshake;
    struct relay_call *relay;
    struct pump *pump;
};

/* Someone who has connected, and is yet to prove anything. */
struct incoming {
    struct incoming *prev, *next;
    struct meetings *all;
    struct handshake *handshake;
    int memory; /* that it was sent, or -1 */
};

struct meetings {
    struct meeting_settings settings;
    struct evconnlistener *listener, *nearby_listener;
    struct meeting *by_member;
    struct incoming *incoming;
    size_t incoming_count;
};

static struct meeting *meeting_with(struct meetings *all, uint32_t member)
{
    struct meeting *meeting;

    HASH_FIND(hh, all->by_member, &member, sizeof member, meeting);
    if (meeting || member >= RANKS_MOST_EVER || !(meeting = malloc(sizeof *meeting)))
        return meeting;
    *meeting = (struct meeting){.all = all, .member = member, .socket = -1, .memory = -1};
    HASH_ADD(hh, all->by_member, member, sizeof member, meeting);
    if (!HASH_ADD_FAILED(meeting))
        return meeting;
    free(meeting);
    return NULL;
}

static void end_attempt(struct meeting *meeting)
{
    loop_free_event(meeting->connecting);
    file_close(meeting->socket);
    file_close(meeting->memory);
    handshake_cancel(meeting->handshake);
    relay_hang_up(meeting->relay);
    meeting->connecting = NULL;
    meeting->socket = meeting->memory = -1;
    meeting->has_ring = false;
    meeting->handshake = NULL;
    meeting->relay = NULL;
    meeting->stage = OVER;
}

static uint32_t own_member(const struct meetings *all)
{
    return all->settings.credentials->member;
}

static void give_up(struct meeting *meeting)
{
    struct session *session = meeting->all->settings.session;

    end_attempt(meeting);
    pack_u32(session_begin(session, RANK_SUSPECT), meeting->member);
    session_end(session);
}

static void send_note(struct meeting *meeting, enum note note)
{
    session_begin_note(meeting->all->settings.session, meeting->member, note);
    session_end(meeting->all->settings.session);
}

/* Returns the program's end, or -1. */
static int pump_through_pair(struct meeting *meeting, SSL *connection)
{
    int ends[2] = {-1, -1};

    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends);
    meeting->pump = pump_create(meeting->all->settings.base, connection, ends[0]);
    if (meeting->pump)
        return ends[1];
    file_close(ends[1]);
    return -1;
}

static void conclude(struct meeting *meeting, SSL *connection, bool keep_tls)
{
    const struct meeting_settings *settings = &meeting->all->settings;

    /* OpenSSL has not read ahead, so the socket's next byte is the first plain one. */
    int socket = keep_tls ? pump_through_pair(meeting, connection) : SSL_get_fd(connection);
    if (!keep_tls)
        SSL_free(connection);
    meeting->stage = OVER;
    if (socket < 0) {
        give_up(meeting);
        return;
    }
    settings->met(settings->context, meeting->member, socket, meeting->memory);
    meeting->has_ring = meeting->memory >= 0;
    meeting->memory = -1;
}

static bool wants_tls(const struct meeting *meeting)
{
    return meeting->encrypts || meeting->all->settings.encrypt;
}

/* The TLS identity is CLIENT-SERVER-tls or -plain, so the key vouches for all three. */
static SSL *introduce(const struct meeting *meeting)
{
    const struct credentials *own = meeting->all->settings.credentials;
    char name[NODE_NAME_SIZE];
    struct key key;

    snprintf(name, sizeof name, "%u-%u-%s", own->member, meeting->member,
             wants_tls(meeting) ? "tls" : "plain");
    return key_for_node(&own->secret, name, &key, NULL) == 0 ? psk_dial(own->tls, &key) : NULL;
}

static void on_relay_proven(void *context, SSL *connection)
{
    struct meeting *meeting = context;

    meeting->relay = NULL;
    if (connection)
        conclude(meeting, connection, true);
    else
        give_up(meeting);
}

/* The older rank calls first, and then tells the younger one to call too. */
static void call_relay(struct meeting *meeting, bool first)
{
    const struct meeting_settings *settings = &meeting->all->settings;
    uint32_t own = own_member(meeting->all), other = meeting->member;
    char name[NODE_NAME_SIZE];

    if (first)
        send_note(meeting, NOTE_RELAY);
    snprintf(name, sizeof name, "ranks-%u-%u", first ? own : other, first ? other : own);
    meeting->relay =
        relay_call(settings->base, settings->credentials, name, first, on_relay_proven, meeting);
    if (!meeting->relay)
        give_up(meeting);
}

static void pass_turn(struct meeting *meeting)
{
    file_close(meeting->memory);
    meeting->memory = -1;
    if (own_member(meeting->all) > meeting->member)
        send_note(meeting, NOTE_DIAL);
    else
        call_relay(meeting, true);
}

static void on_dial_proven(void *context, SSL *connection)
{
    struct meeting *meeting = context;

    meeting->handshake = NULL;
    if (connection)
        conclude(meeting, connection, wants_tls(meeting));
    else
        pass_turn(meeting);
}

/* Calls `ready` when the meeting's socket has one of those events, or after that time. */
static void await_socket(struct meeting *meeting, short events, double seconds,
                         event_callback_fn ready)
{
    meeting->connecting =
        event_new(meeting->all->settings.base, meeting->socket, events, ready, meeting);
    if (meeting->connecting)
        loop_after(meeting->connecting, seconds);
    else
        give_up(meeting);
}

/* Closes the socket unless it is usable. Returns whether a handshake on it has begun. */
static bool shake_hands(struct meeting *meeting, bool usable)
{
    int socket = meeting->socket;

    loop_free_event(meeting->connecting);
    meeting->connecting = NULL;
    meeting->socket = -1;
    if (usable)
        meeting->handshake = handshake_start_bare(meeting->all->settings.base, socket,
                                                  introduce(meeting), on_dial_proven, meeting);
    else
        file_close(socket);
    return meeting->handshake != NULL;
}

static void on_connected(evutil_socket_t socket UNUSED, short what, void *context)
{
    struct meeting *meeting = context;

    meeting->silent = !(what & EV_WRITE);
    if (!shake_hands(meeting, !meeting->silent))
        pass_turn(meeting);
}

/* If one rank of a host did not answer, a firewall drops our packets, and waiting for the others
 * there would only waste time. */
static bool host_is_silent(const struct meeting *meeting)
{
    char host[ADDRESS_TEXT_SIZE], other_host[ADDRESS_TEXT_SIZE];

    address_host_text(&meeting->address, host);
    for (const struct meeting *other = meeting->all->by_member; other; other = other->hh.next)
        if (other->silent && strcmp(address_host_text(&other->address, other_host), host) == 0)
            return true;
    return false;
}

static void dial_over_tcp(struct meeting *meeting)
{
    meeting->socket = host_is_silent(meeting) ? -1 : socket_connect(&meeting->address, NULL);
    if (meeting->socket >= 0)
        await_socket(meeting, EV_WRITE, CONNECT_SECONDS, on_connected);
    else
        pass_turn(meeting);
}

static void on_memory_sent(evutil_socket_t socket, short what UNUSED, void *context)
{
    struct meeting *meeting = context;

    meeting->memory = nearby_receive_memory(socket);
    if (shake_hands(meeting, meeting->memory >= 0))
        return;
    if (meeting->memory >= 0)
        pass_turn(meeting);
    else
        dial_over_tcp(meeting);
}

/* Attempts that are under way count too, since each may end with a ring. */
static bool may_add_ring(const struct meetings *all)
{
    size_t rings = all->incoming_count;

    for (const struct meeting *meeting = all->by_member; meeting; meeting = meeting->hh.next)
        rings += meeting->has_ring || meeting->connecting || meeting->handshake;
    return all->settings.share_memory && rings < MOST_RINGS;
}

static void dial(struct meeting *meeting)
{
    meeting->stage = UNDER_WAY;
    if (!wants_tls(meeting) && may_add_ring(meeting->all) &&
        (meeting->socket = nearby_connect(&meeting->address)) >= 0)
        await_socket(meeting, EV_READ, NEARBY_SECONDS, on_memory_sent);
    else
        dial_over_tcp(meeting);
}

static void remove_incoming(struct incoming *incoming)
{
    DL_DELETE(incoming->all->incoming, incoming);
    incoming->all->incoming_count--;
    file_close(incoming->memory);
    free(incoming);
}

static void on_incoming_proven(void *context, SSL *connection)
{
    struct incoming *incoming = context;
    struct meetings *all = incoming->all;
    char *rest;

    if (!connection) {
        remove_incoming(incoming);
        return;
    }

    /* The peer may connect before the coordinator has told us about it. */
    struct meeting *meeting = meeting_with(all, strtoul(psk_proven_node(connection), &rest, 10));
    bool for_us = *rest == '-' && strtoul(rest + 1, &rest, 10) == own_member(all);
    bool keep_tls = strcmp(rest, "-tls") == 0;
    if (meeting && for_us && meeting->stage != OVER && (keep_tls || !all->settings.encrypt)) {
        end_attempt(meeting);
        meeting->memory = incoming->memory;
        incoming->memory = -1;
        conclude(meeting, connection, keep_tls);
    } else {
        handshake_close(connection);
    }
    remove_incoming(incoming);
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t socket,
                        struct sockaddr *address UNUSED, int size UNUSED, void *context)
{
    struct meetings *all = context;
    bool nearby = listener == all->nearby_listener;
    int memory = nearby && may_add_ring(all) ? nearby_send_memory(socket) : -1;
    bool welcome = nearby ? memory >= 0 : all->incoming_count < RANKS_MOST_AT_ONCE;
    struct incoming *incoming = welcome ? malloc(sizeof *incoming) : NULL;

    if (!incoming) {
        file_close(socket);
        file_close(memory);
        return;
    }
    *incoming = (struct incoming){.all = all, .memory = memory};
    DL_APPEND(all->incoming, incoming);
    all->incoming_count++;

    const struct credentials *own = all->settings.credentials;
    incoming->handshake =
        handshake_start_bare(all->settings.base, socket, psk_accept(own->tls, &own->secret),
                             on_incoming_proven, incoming);
    if (!incoming->handshake)
        remove_incoming(incoming);
}

/* This is also called when descriptors run out. A peer that dials is then refused at once, and asks
 * this rank to dial instead. */
static void stop_listening(struct evconnlistener *failed UNUSED, void *context)
{
    struct meetings *all = context;

    if (all->listener)
        evconnlistener_free(all->listener);
    if (all->nearby_listener)
        evconnlistener_free(all->nearby_listener);
    all->listener = all->nearby_listener = NULL;
}

/* Takes over the socket, which may be -1. It accepts nothing until this rank knows the secret. */
static struct evconnlistener *listen_on(struct meetings *all, int socket)
{
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_DISABLED;
    struct evconnlistener *listener =
        socket < 0 ? NULL
                   : evconnlistener_new(all->settings.base, on_accepted, all, flags, 0, socket);

    if (listener)
        evconnlistener_set_error_cb(listener, stop_listening);
    else
        file_close(socket);
    return listener;
}

struct meetings *meetings_create(const struct meeting_settings *settings, struct address *address,
                                 struct error *error)
{
    struct meetings *all = malloc(sizeof *all);

    if (!all) {
        error_no_memory(error);
        return NULL;
    }
    *all = (struct meetings){.settings = *settings};

    int socket = socket_listen(address, false, error);
    all->listener = listen_on(all, socket);
    if (!all->listener || socket_own_address(socket, address) < 0) {
        if (socket >= 0)
            error_system(error, "cannot listen for other ranks");
        meetings_destroy(all);
        return NULL;
    }
    if (settings->share_memory && !settings->encrypt)
        all->nearby_listener = listen_on(all, nearby_listen(address));
    return all;
}

void meetings_lose_session(struct meetings *all)
{
    struct incoming *incoming, *following;

    stop_listening(NULL, all);
    DL_FOREACH_SAFE (all->incoming, incoming, following) {
        handshake_cancel(incoming->handshake);
        remove_incoming(incoming);
    }
    for (struct meeting *meeting = all->by_member; meeting; meeting = meeting->hh.next)
        end_attempt(meeting);
}

void meetings_destroy(struct meetings *all)
{
    if (!all)
        return;
    meetings_lose_session(all);

    struct meeting *meeting = all->by_member;
    HASH_CLEAR(hh, all->by_member);
    while (meeting) {
        struct meeting *following = meeting->hh.next;

        pump_destroy(meeting->pump);
        free(meeting);
        meeting = following;
    }
    free(all);
}

void meetings_arrange(struct meetings *all, uint32_t member)
{
    struct meeting *meeting = meeting_with(all, member);

    if (!meeting || meeting->stage != IDLE)
        return;
    meeting->stage = UNDER_WAY;
    if (own_member(all) > member)
        dial(meeting);
    else
        send_note(meeting, NOTE_DIAL);
}

static void take_member(struct meeting *meeting, struct unpack *body)
{
    unpack_string(body);

    const char *host = unpack_string(body);
    address_parse(host, unpack_u16(body), &meeting->address, NULL);
    meeting->encrypts = unpack_u8(body);
}

static void take_note(struct meeting *meeting, struct unpack *body)
{
    enum note note = unpack_u8(body);
    bool older = own_member(meeting->all) < meeting->member;

    if (meeting->stage == OVER || meeting->connecting || meeting->handshake || meeting->relay)
        return;
    if (note == NOTE_DIAL && (older || meeting->stage == IDLE))
        dial(meeting);
    else if (note == NOTE_RELAY)
        call_relay(meeting, false);
}

void meetings_take_frame(struct meetings *all, uint16_t type, struct unpack *body)
{
    if (type == RANK_WELCOME && all->listener)
        evconnlistener_enable(all->listener);
    if (type == RANK_WELCOME && all->nearby_listener)
        evconnlistener_enable(all->nearby_listener);
    if (type != RANK_MEMBER && type != RANK_GONE && type != RANK_FORWARDED)
        return;

    struct meeting *meeting = meeting_with(all, unpack_u32(body));
    if (!meeting)
        body->failed = true;
    else if (type == RANK_MEMBER)
        take_member(meeting, body);
    else if (type == RANK_GONE)
        end_attempt(meeting);
    else
        take_note(meeting, body);
}
