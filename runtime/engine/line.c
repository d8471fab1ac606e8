/* The connection to one peer, which turns messages into bytes and back. The bytes are the same
 * whether they travel through a socket or through a ring in shared memory. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/file.h"
#include "engine/engine.h"
#include "ring/ring.h"

enum {
    /* Up to here, copying a message behind its header costs less than a vectored write. */
    SMALL_MESSAGE = 1024,
    /* With this much of a body to come, it is read in place and not through the staging buffer. */
    READ_IN_PLACE = 8 << 10,
    SILENT_MILLISECONDS = 60000,
    FEWEST_RESENDS = 5,
};

/* Finds a dead machine within a minute even when no coordinator is left to tell of it. */
static void keep_alive(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){20}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){8}, sizeof(int));
}

/* Keep-alives pause while data is unacknowledged, and the kernel then tries for a quarter of an
 * hour. TCP_USER_TIMEOUT would shorten that, but would also cut off a healthy peer whose receive
 * buffer stays full while it computes. */
bool line_is_silent(const struct peer *peer)
{
    struct tcp_info tcp;

    return getsockopt(peer->socket, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp}) == 0 &&
           tcp.tcpi_retransmits >= FEWEST_RESENDS && tcp.tcpi_last_ack_recv > SILENT_MILLISECONDS;
}

static int open_ring(struct engine *engine, struct peer *peer, int memory)
{
    peer->ring = ring_create(memory, engine->self < peer->member);
    file_close(memory);
    if (!peer->ring)
        return -1;
    DL_APPEND2(engine->ring_peers, peer, ring_prev, ring_next);
    engine->ring_lines++;
    ring_set_polling(peer->ring, !engine->in_event_loop);
    return 0;
}

static void close_ring(struct engine *engine, struct peer *peer)
{
    DL_DELETE2(engine->ring_peers, peer, ring_prev, ring_next);
    engine->ring_lines--;
    ring_destroy(peer->ring);
    peer->ring = NULL;
}

void line_open(struct engine *engine, struct peer *peer, int socket, int memory)
{
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = peer};

    if (peer->line == LINE_OPEN || peer->line == LINE_CLOSED || engine->leaving) {
        file_close(socket);
        file_close(memory);
        return;
    }
    peer->socket = socket;
    peer->line = LINE_OPEN;
    engine->open_lines++;
    keep_alive(socket);
    if ((memory >= 0 && open_ring(engine, peer, memory) < 0) ||
        epoll_ctl(engine->poller, EPOLL_CTL_ADD, socket, &readable) < 0)
        line_break(engine, peer);
    else
        line_write(engine, peer);
}

void line_close(struct engine *engine, struct peer *peer)
{
    if (peer->line == LINE_OPEN) {
        /* Neither would happen by itself while a forked child holds the socket too. */
        epoll_ctl(engine->poller, EPOLL_CTL_DEL, peer->socket, NULL);
        shutdown(peer->socket, SHUT_RDWR);
        file_close(peer->socket);
        arrival_abandon(engine, &peer->arrival);
        engine->open_lines--;
    }
    if (peer->ring)
        close_ring(engine, peer);
    peer->socket = -1;
    peer->line = LINE_CLOSED;
}

void line_break(struct engine *engine, struct peer *peer)
{
    line_close(engine, peer);
    if (engine->cut_off)
        membership_note_gone(engine, peer, FATE_LOST, "its connection broke");
    else if (!engine->leaving)
        engine_tell(engine, RANK_SUSPECT, peer->member);
}

static void add_to_body(struct engine *engine, struct arrival *arrival, size_t size)
{
    arrival->received += size;
    if (arrival->received == arrival->envelope.size)
        arrival_finish(engine, arrival);
}

static void take_header(struct engine *engine, struct peer *peer)
{
    struct arrival *arrival = &peer->arrival;
    bool sound = envelope_read(arrival->header, &arrival->envelope);

    arrival->envelope.member = peer->member;
    if (sound && arrival->envelope.context == CONTEXT_FAREWELL)
        membership_note_gone(engine, peer, FATE_LEFT, "it has left the job");
    else if (sound && arrival_begin(engine, arrival, peer) == 0)
        add_to_body(engine, arrival, 0);
    else
        line_break(engine, peer);
}

static void take_bytes(struct engine *engine, struct peer *peer, const uint8_t *bytes, size_t size)
{
    struct arrival *arrival = &peer->arrival;

    while (size > 0 && peer->line == LINE_OPEN) {
        bool in_body = arrival->header_size == HEADER_SIZE;
        size_t wanted = in_body ? arrival->envelope.size - arrival->received
                                : HEADER_SIZE - arrival->header_size;
        size_t part = size < wanted ? size : wanted;

        if (in_body) {
            memcpy(arrival->body + arrival->received, bytes, part);
            add_to_body(engine, arrival, part);
        } else {
            memcpy(arrival->header + arrival->header_size, bytes, part);
            arrival->header_size += part;
            if (part == wanted)
                take_header(engine, peer);
        }
        bytes += part;
        size -= part;
    }
}

static bool read_socket(struct engine *engine, struct peer *peer)
{
    struct arrival *arrival = &peer->arrival;
    size_t to_come =
        arrival->header_size == HEADER_SIZE ? arrival->envelope.size - arrival->received : 0;
    bool in_place = to_come >= READ_IN_PLACE;
    ssize_t size = in_place ? recv(peer->socket, arrival->body + arrival->received, to_come, 0)
                            : recv(peer->socket, engine->staging, sizeof engine->staging, 0);

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (size <= 0)
        line_break(engine, peer);
    else if (in_place)
        add_to_body(engine, arrival, size);
    else
        take_bytes(engine, peer, engine->staging, size);
    return true;
}

/* If the socket is too full for this byte, the peer has enough others to wake it. */
static void wake_if_asleep(const struct peer *peer)
{
    if (ring_must_wake(peer->ring))
        send(peer->socket, "", 1, MSG_NOSIGNAL);
}

/* Reads all that the ring held at the start, but does not keep up with a fast writer for ever. */
static bool read_ring(struct engine *engine, struct peer *peer)
{
    size_t total = 0;
    const uint8_t *bytes;

    for (ssize_t size; total < RING_SIZE && (size = ring_peek(peer->ring, &bytes)) != 0;
         total += size) {
        if (size < 0)
            line_break(engine, peer);
        else
            take_bytes(engine, peer, bytes, size);
        if (!peer->ring)
            return true;
        ring_consume(peer->ring);
    }
    if (total > 0)
        wake_if_asleep(peer);
    return total > 0;
}

bool line_read(struct engine *engine, struct peer *peer)
{
    return peer->ring ? read_ring(engine, peer) : read_socket(engine, peer);
}

/* Returns the count of bytes that were taken. An error counts as none: reading then finds what the
 * peer said last, and after that the end. */
static size_t write_bytes(const struct peer *peer, struct iovec *parts, int count)
{
    if (peer->ring)
        return ring_write(peer->ring, parts, count);

    ssize_t size =
        count == 1 ? send(peer->socket, parts->iov_base, parts->iov_len, MSG_NOSIGNAL)
                   : sendmsg(peer->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count},
                             MSG_NOSIGNAL);
    return size < 0 ? 0 : size;
}

static size_t write_part(const struct peer *peer, const struct transfer *transfer)
{
    uint8_t front[HEADER_SIZE + SMALL_MESSAGE];
    uint8_t *data = transfer->swapped ? transfer->swapped : transfer->data;
    size_t size = transfer->envelope.size, sent = transfer->sent;

    if (sent >= HEADER_SIZE)
        return write_bytes(
            peer, &(struct iovec){data + (sent - HEADER_SIZE), size - (sent - HEADER_SIZE)}, 1);
    envelope_write(&transfer->envelope, front);
    if (size > SMALL_MESSAGE)
        return write_bytes(peer, (struct iovec[]){{front + sent, HEADER_SIZE - sent}, {data, size}},
                           2);
    if (size > 0)
        memcpy(front + HEADER_SIZE, data, size);
    return write_bytes(peer, &(struct iovec){front + sent, HEADER_SIZE + size - sent}, 1);
}

void line_await_room(struct engine *engine, struct peer *peer, bool awaits_room)
{
    struct epoll_event events = {EPOLLIN | (awaits_room ? EPOLLOUT : 0), .data.ptr = peer};

    if (peer->awaits_room != awaits_room)
        epoll_ctl(engine->poller, EPOLL_CTL_MOD, peer->socket, &events);
    peer->awaits_room = awaits_room;
}

bool line_write(struct engine *engine, struct peer *peer)
{
    bool wrote = false;

    for (size_t size; peer->outbox && (size = write_part(peer, peer->outbox)) > 0;) {
        struct transfer *send = peer->outbox;

        wrote = true;
        send->stage = TRANSFER_MOVING;
        send->sent += size;
        if (send->sent < HEADER_SIZE + send->envelope.size)
            break;
        transfer_end_send(peer, send, 0);
    }
    if (peer->ring)
        wake_if_asleep(peer);
    else
        line_await_room(engine, peer, peer->outbox != NULL);
    return wrote;
}

/* What a peer wrote into the ring before it hung up still counts. */
static void take_wakeups(struct engine *engine, struct peer *peer)
{
    ssize_t size = recv(peer->socket, engine->staging, sizeof engine->staging, 0);
    bool hung_up = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);

    line_await_room(engine, peer, false);
    read_ring(engine, peer);
    if (hung_up && peer->line == LINE_OPEN)
        line_break(engine, peer);
}

void line_serve(struct engine *engine, struct peer *peer, uint32_t events)
{
    if (peer->ring)
        take_wakeups(engine, peer);
    else if (peer->line == LINE_OPEN && events & ~EPOLLOUT)
        read_socket(engine, peer);
    if (peer->line == LINE_OPEN && (peer->ring || events & EPOLLOUT))
        line_write(engine, peer);
}
