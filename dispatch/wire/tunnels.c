#include "wire/tunnels.h"

#include <errno.h>
#include <event2/buffer.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/loop.h"
#include "wire/wire.h"

enum { WINDOW = 1 << 20 };

struct tunnel {
    uint32_t id;
    struct tunnels *all;
    uid_t user;
    int socket;
    struct event *readable, *writable;
    struct evbuffer *unwritten;
    size_t credit;              /* what we may still send */
    size_t uncredited;          /* written to the socket, and not yet credited back */
    bool closing;               /* the other end has; this one follows once all is written */
    struct tunnel *prev, *next; /* while it waits for the link */
    UT_hash_handle hh;
};

struct tunnels {
    struct event_base *base;
    struct link *link;
    message_sender *send;
    struct tunnel *by_id, *waiting;
};

static void tunnel_free(struct tunnel *tunnel)
{
    loop_free_event(tunnel->readable);
    loop_free_event(tunnel->writable);
    if (tunnel->unwritten)
        evbuffer_free(tunnel->unwritten);
    file_close(tunnel->socket);
    free(tunnel);
}

static void send_close(struct tunnels *tunnels, uint32_t id)
{
    tunnels->send(tunnels->link, &(Pb__TunnelClose){MESSAGE(tunnel_close), .tunnel = id});
}

static void stop_waiting(struct tunnel *tunnel)
{
    if (tunnel->prev)
        DL_DELETE(tunnel->all->waiting, tunnel);
    tunnel->prev = NULL;
}

static void tunnel_close(struct tunnel *tunnel)
{
    stop_waiting(tunnel);
    if (!tunnel->closing)
        send_close(tunnel->all, tunnel->id);
    HASH_DEL(tunnel->all->by_id, tunnel);
    tunnel_free(tunnel);
}

static void read_in(struct tunnel *tunnel)
{
    uint8_t bytes[WIRE_CHUNK];
    ssize_t size =
        read(tunnel->socket, bytes, tunnel->credit < WIRE_CHUNK ? tunnel->credit : WIRE_CHUNK);

    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            tunnel_close(tunnel);
        return;
    }

    Pb__TunnelData data = {MESSAGE(tunnel_data), .tunnel = tunnel->id,
                           .data = message_bytes(bytes, (size_t)size)};
    tunnel->all->send(tunnel->all->link, &data);
    tunnel->credit -= (size_t)size;
    if (tunnel->credit == 0)
        event_del(tunnel->readable);
}

static void on_readable(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct tunnel *tunnel = context;

    if (link_backlog(tunnel->all->link) < WIRE_BACKLOG && !tunnel->all->waiting) {
        read_in(tunnel);
        return;
    }
    event_del(tunnel->readable);
    DL_APPEND(tunnel->all->waiting, tunnel);
}

void tunnels_continue(struct tunnels *tunnels)
{
    /* At least one goes, however much the link's owner has just sent. */
    for (bool first = true;
         tunnels && tunnels->waiting && (first || link_backlog(tunnels->link) < WIRE_BACKLOG);
         first = false) {
        struct tunnel *tunnel = tunnels->waiting;

        stop_waiting(tunnel);
        event_add(tunnel->readable, NULL);
        read_in(tunnel);
    }
}

static void write_out(struct tunnel *tunnel)
{
    size_t before = evbuffer_get_length(tunnel->unwritten);

    /* What a departed client wrote last is still to be read, so a failed write only discards. */
    if (before > 0 && evbuffer_write(tunnel->unwritten, tunnel->socket) < 0 && errno != EAGAIN)
        evbuffer_drain(tunnel->unwritten, before);

    size_t left = evbuffer_get_length(tunnel->unwritten);
    tunnel->uncredited += before - left;
    if (tunnel->uncredited >= WINDOW / 4) {
        Pb__TunnelCredit credit = {MESSAGE(tunnel_credit), .tunnel = tunnel->id,
                                   .bytes = (uint32_t)tunnel->uncredited};

        tunnel->all->send(tunnel->all->link, &credit);
        tunnel->uncredited = 0;
    }
    if (left > 0)
        event_add(tunnel->writable, NULL);
    else if (tunnel->closing)
        tunnel_close(tunnel);
}

static void on_writable(evutil_socket_t socket UNUSED, short what UNUSED, void *tunnel)
{
    write_out(tunnel);
}

struct tunnels *tunnels_create(struct event_base *base, struct link *link, message_sender *send)
{
    struct tunnels *tunnels = malloc(sizeof *tunnels);

    if (tunnels)
        *tunnels = (struct tunnels){.base = base, .link = link, .send = send};
    return tunnels;
}

void tunnels_destroy(struct tunnels *tunnels)
{
    if (!tunnels)
        return;

    struct tunnel *tunnel = tunnels->by_id;
    HASH_CLEAR(hh, tunnels->by_id);
    for (struct tunnel *following; tunnel; tunnel = following) {
        following = tunnel->hh.next;
        tunnel_free(tunnel);
    }
    free(tunnels);
}

static struct tunnel *find(const struct tunnels *tunnels, uint32_t id)
{
    struct tunnel *tunnel;

    HASH_FIND(hh, tunnels->by_id, &id, sizeof id, tunnel);
    return tunnel;
}

size_t tunnels_count(const struct tunnels *tunnels, uid_t user)
{
    size_t count = 0;

    if (user == TUNNELS_ANY_USER)
        return HASH_COUNT(tunnels->by_id);
    for (const struct tunnel *tunnel = tunnels->by_id; tunnel; tunnel = tunnel->hh.next)
        count += tunnel->user == user;
    return count;
}

void tunnels_add(struct tunnels *tunnels, uint32_t id, int socket)
{
    tunnels_add_for(tunnels, id, socket, TUNNELS_ANY_USER);
}

void tunnels_add_for(struct tunnels *tunnels, uint32_t id, int socket, uid_t user)
{
    bool allowed = socket >= 0 && HASH_COUNT(tunnels->by_id) < TUNNELS_MAX && !find(tunnels, id);
    struct tunnel *tunnel = allowed ? malloc(sizeof *tunnel) : NULL;

    if (!tunnel) {
        file_close(socket);
        send_close(tunnels, id);
        return;
    }
    *tunnel =
        (struct tunnel){.id = id, .user = user, .all = tunnels, .socket = socket, .credit = WINDOW};
    tunnel->readable = event_new(tunnels->base, socket, EV_READ | EV_PERSIST, on_readable, tunnel);
    tunnel->writable = event_new(tunnels->base, socket, EV_WRITE, on_writable, tunnel);
    tunnel->unwritten = evbuffer_new();
    if (tunnel->readable && tunnel->writable && tunnel->unwritten &&
        event_add(tunnel->readable, NULL) == 0)
        HASH_ADD(hh, tunnels->by_id, id, sizeof id, tunnel);
    if (HASH_ADD_FAILED(tunnel)) {
        tunnel_free(tunnel);
        send_close(tunnels, id);
    }
}

static struct tunnel *find_open(const struct tunnels *tunnels, uint32_t id)
{
    struct tunnel *tunnel = find(tunnels, id);

    return tunnel && !tunnel->closing ? tunnel : NULL;
}

static void take_data(struct tunnels *tunnels, const Pb__TunnelData *message)
{
    struct tunnel *tunnel = find_open(tunnels, message->tunnel);

    if (!tunnel || message->data.len == 0)
        return;
    if (evbuffer_get_length(tunnel->unwritten) + message->data.len > WINDOW ||
        evbuffer_add(tunnel->unwritten, message->data.data, message->data.len) < 0)
        tunnel_close(tunnel);
    else
        write_out(tunnel);
}

static void take_credit(struct tunnels *tunnels, const Pb__TunnelCredit *message)
{
    struct tunnel *tunnel = find_open(tunnels, message->tunnel);

    if (!tunnel)
        return;

    size_t credit = tunnel->credit + message->bytes;
    tunnel->credit = credit < WINDOW ? credit : WINDOW;
    if (tunnel->credit > 0 && !tunnel->prev)
        event_add(tunnel->readable, NULL);
}

static void take_close(struct tunnels *tunnels, const Pb__TunnelClose *message)
{
    struct tunnel *tunnel = find_open(tunnels, message->tunnel);

    if (!tunnel)
        return;
    tunnel->closing = true;
    stop_waiting(tunnel);
    event_del(tunnel->readable);
    write_out(tunnel);
}

void tunnels_receive(struct tunnels *tunnels, const Pb__Frame *frame)
{
    if (frame->kind_case == PB__FRAME__KIND_TUNNEL_DATA)
        take_data(tunnels, frame->tunnel_data);
    else if (frame->kind_case == PB__FRAME__KIND_TUNNEL_CREDIT)
        take_credit(tunnels, frame->tunnel_credit);
    else if (frame->kind_case == PB__FRAME__KIND_TUNNEL_CLOSE)
        take_close(tunnels, frame->tunnel_close);
}
