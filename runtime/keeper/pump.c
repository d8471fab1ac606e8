/* It does its own reading, since libevent's takes 4 kB at a time. */
#include "keeper/pump.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/loop.h"
#include "control/secure/handshake.h"

enum { BUFFER_SIZE = 128 << 10, ROUNDS_PER_TURN = 16 };

/* Besides a count of bytes. */
enum { ENDED = 0, WOULD_BLOCK = -1 };

struct end {
    struct pump *pump;
    int socket;
    SSL *connection; /* NULL at the plain end */
    struct event *ready;
    bool may_read, may_write; /* until a call says otherwise */
    bool has_ended, is_deaf;  /* as a source; as a sink */

    size_t passed, size; /* of what was read here */
    char *buffer;
};

struct pump {
    struct end ends[2];
    struct event *next_turn;
};

static ssize_t outcome_of_tls(const struct end *end, int result)
{
    if (result > 0)
        return result;

    int kind = SSL_get_error(end->connection, result);
    ERR_clear_error();
    return kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE ? WOULD_BLOCK : ENDED;
}

static ssize_t outcome_of_plain(ssize_t result)
{
    return result >= 0 ? result : errno == EAGAIN ? WOULD_BLOCK : ENDED;
}

/* TLS gives one record at a time. Those that are here already go on in one write. */
static bool fill(struct end *from)
{
    ssize_t size;

    from->passed = from->size = 0;
    do {
        char *room = from->buffer + from->size;
        size_t most = BUFFER_SIZE - from->size;

        size = from->connection ? outcome_of_tls(from, SSL_read(from->connection, room, (int)most))
                                : outcome_of_plain(recv(from->socket, room, most, 0));
        from->size += size > 0 ? (size_t)size : 0;
    } while (size > 0 && from->connection && from->size < BUFFER_SIZE &&
             SSL_has_pending(from->connection));
    from->may_read = size > 0;
    from->has_ended = size == ENDED;
    return size != WOULD_BLOCK || from->size > 0;
}

/* What a sink no longer takes is dropped, so that the source is read to its end. To close a socket
 * with unread bytes would cost the peer our last ones. */
static bool drain(struct end *from, struct end *to)
{
    const char *bytes = from->buffer + from->passed;
    size_t left = from->size - from->passed;
    ssize_t size = to->is_deaf ? ENDED
                   : to->connection
                       ? outcome_of_tls(to, SSL_write(to->connection, bytes, (int)left))
                       : outcome_of_plain(send(to->socket, bytes, left, MSG_NOSIGNAL));

    to->is_deaf = size == ENDED;
    to->may_write = size != WOULD_BLOCK;
    from->passed += size == ENDED ? left : size > 0 ? (size_t)size : 0;
    return to->may_write;
}

static bool is_through(const struct end *from)
{
    return from->has_ended && from->passed == from->size;
}

/* Returns whether it got anywhere. */
static bool pass(struct end *from, struct end *to)
{
    bool moved = from->passed == from->size && from->may_read && !from->has_ended && fill(from);

    if (from->passed < from->size && to->may_write)
        moved |= drain(from, to);
    if (moved && is_through(from))
        shutdown(to->socket, SHUT_WR);
    return moved;
}

static void close_ends(struct pump *pump)
{
    for (struct end *end = pump->ends; end < pump->ends + 2; end++) {
        loop_free_event(end->ready);
        SSL_free(end->connection);
        file_close(end->socket);
        free(end->buffer);
        *end = (struct end){.socket = -1};
    }
}

static void on_turn(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct pump *pump = context;
    struct end *tls = &pump->ends[0], *plain = &pump->ends[1];
    int rounds = 0;

    for (bool moved = true; moved && rounds < ROUNDS_PER_TURN; rounds++) {
        moved = pass(tls, plain);
        moved |= pass(plain, tls);
    }
    if (is_through(tls) && (is_through(plain) || tls->is_deaf))
        close_ends(pump);
    else if (rounds == ROUNDS_PER_TURN)
        loop_after(pump->next_turn, 0);
}

static void on_ready(evutil_socket_t socket UNUSED, short what, void *context)
{
    struct end *end = context;

    end->may_read |= (what & EV_READ) != 0;
    end->may_write |= (what & EV_WRITE) != 0;
    on_turn(-1, 0, end->pump);
}

struct pump *pump_create(struct event_base *base, SSL *connection, int plain)
{
    struct pump *pump = malloc(sizeof *pump);

    if (!pump) {
        handshake_close(connection);
        file_close(plain);
        return NULL;
    }
    *pump = (struct pump){
        {{.socket = SSL_get_fd(connection), .connection = connection}, {.socket = plain}},
        evtimer_new(base, on_turn, pump)};
    SSL_set_read_ahead(connection, 1);
    SSL_set_default_read_buffer_len(connection, BUFFER_SIZE);
    SSL_free_buffers(connection); /* so that it makes one of that size */

    bool ready = pump->next_turn && plain >= 0;
    for (struct end *end = pump->ends; ready && end < pump->ends + 2; end++) {
        end->pump = pump;
        end->may_read = end->may_write = true;
        end->buffer = malloc(BUFFER_SIZE);
        end->ready =
            event_new(base, end->socket, EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_ready, end);
        ready = end->buffer && end->ready && event_add(end->ready, NULL) == 0;
    }
    if (ready)
        return pump;
    pump_destroy(pump);
    return NULL;
}

void pump_destroy(struct pump *pump)
{
    if (!pump)
        return;
    close_ends(pump);
    loop_free_event(pump->next_turn);
    free(pump);
}

bool pump_is_over(const struct pump *pump)
{
    return pump->ends[0].socket < 0;
}
