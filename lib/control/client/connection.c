#include "control/client/connection.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/frame.h"
#include "base/lease/lease.h"
#include "base/net/socket.h"
#include "base/parse.h"
#include "control/state_folder.h"
#include "control/v1/refusal.h"

enum { READ_SIZE = 256 << 10, USUAL_TIMEOUT = 30, LONGEST_POLL = 3600 };

static void show_ticket(struct connection *connection, const char *path)
{
    const char *ticket = getenv("VAGUS_TICKET"), *workers = getenv("VAGUS_SOCKET");

    if (ticket && workers && strcmp(path, workers) == 0)
        connection_send(connection,
                        &(Pb__Ticket){MESSAGE(ticket), .ticket = ticket, .optional = true});
}

/* For a socket in a folder that several heads share. /run/vagus has a link to it. */
static int connect_to_gateway(const char *path)
{
    char target[PATH_MAX] = "", gateway[PATH_MAX];
    int refusal = errno;

    if (readlink(path, target, sizeof target - 1) < 0)
        snprintf(target, sizeof target, "%s", path);

    const char *folder = dirname(target);
    int socket = lease_is_enabled(folder) && state_gateway(folder, gateway, NULL) == 0
                     ? socket_connect_local(gateway, NULL)
                     : -1;
    errno = refusal;
    return socket;
}

int connection_open(struct connection *connection, const char *path, struct error *error)
{
    connection->socket = socket_connect_local(path, NULL);
    if (connection->socket < 0)
        connection->socket = connect_to_gateway(path);
    if (connection->socket >= 0) {
        show_ticket(connection, path);
        return 0;
    }
    if (errno == ENOENT || errno == ECONNREFUSED)
        return error_set(error, ECONNREFUSED,
                         "no dispatcher answers at %s; start it with `vagus up`", path);
    return error_system(error, "cannot reach the dispatcher at %s", path);
}

void connection_close(struct connection *connection)
{
    file_close(connection->socket);
    pack_release(&connection->in);
    pack_release(&connection->out);
    arena_release(&connection->arena);
    *connection = CONNECTION_CLOSED;
}

double connection_timeout(void)
{
    const char *text = getenv("VAGUS_TIMEOUT");
    double seconds;

    return text && parse_duration(text, &seconds, NULL) == 0 && seconds > 0 ? seconds
                                                                            : USUAL_TIMEOUT;
}

int connection_unanswered(const struct connection *connection, const char *path,
                          struct error *error)
{
    if (connection->broken == EPROTO)
        return error_set(error, EPROTO, "the dispatcher at %s sent a malformed frame", path);
    if (connection->broken)
        return error_set(error, connection->broken, "lost the dispatcher at %s: %s", path,
                         strerror(connection->broken));
    return error_set(error, ETIMEDOUT,
                     "the dispatcher at %s did not answer within %g s; if it is of an earlier "
                     "release, upgrade the head first",
                     path, connection_timeout());
}

struct pack *connection_begin(struct connection *connection, uint16_t type)
{
    connection->frame_start = frame_begin(&connection->out, type);
    return &connection->out;
}

void connection_end(struct connection *connection)
{
    frame_end(&connection->out, connection->frame_start);
}

void connection_send(struct connection *connection, const void *message)
{
    message_pack_frame(connection_begin(connection, FRAME_MESSAGE), message);
    connection_end(connection);
}

/* A steady stream may never leave the buffer empty. */
static void drop_sent(struct connection *connection)
{
    struct pack *out = &connection->out;

    if (connection->out_sent < 4 * (out->size - connection->out_sent))
        return;
    out->size -= connection->out_sent;
    memmove(out->data, out->data + connection->out_sent, out->size);
    connection->out_sent = 0;
}

bool connection_flush(struct connection *connection)
{
    struct pack *out = &connection->out;

    if (out->failed)
        connection->broken = ENOMEM;
    if (connection->socket < 0 || connection->broken)
        return false;
    while (connection->out_sent < out->size) {
        ssize_t sent = send(connection->socket, out->data + connection->out_sent,
                            out->size - connection->out_sent, MSG_NOSIGNAL);

        if (sent < 0) {
            /* A peer that has hung up may have said why: reading finds that, and then the end. */
            if (errno != EAGAIN && errno != EINTR)
                shutdown(connection->socket, SHUT_RDWR);
            drop_sent(connection);
            connection->awaits_room = true;
            return false;
        }
        connection->out_sent += (size_t)sent;
    }
    pack_reset(out);
    connection->out_sent = 0;
    return true;
}

static void receive(struct connection *connection)
{
    struct pack *in = &connection->in;

    if (connection->in_taken > 0) {
        in->size -= connection->in_taken;
        memmove(in->data, in->data + connection->in_taken, in->size);
        connection->in_taken = 0;
    }

    uint8_t *room = pack_extend(in, READ_SIZE);
    if (!room) {
        connection->broken = ENOMEM;
        return;
    }

    ssize_t size = recv(connection->socket, room, READ_SIZE, 0);
    in->size -= READ_SIZE - (size > 0 ? (size_t)size : 0);
    if (size == 0)
        connection->broken = ECONNRESET;
    else if (size < 0 && errno != EAGAIN && errno != EINTR)
        connection->broken = errno;
}

void connection_wait(struct connection *connection, struct pollfd *others, size_t count,
                     double seconds)
{
    struct pollfd all[1 + CONNECTION_MAX_OTHERS] = {{connection->socket, POLLIN, 0}};

    /* The peer may have made room since the caller's own flush, so that this one sends it all. */
    connection_flush(connection);
    if (connection->awaits_room)
        all[0].events |= POLLOUT;
    connection->awaits_room = false;
    if (connection->broken || seconds < 0)
        seconds = 0;
    for (size_t i = 0; i < count; i++)
        all[1 + i] = (struct pollfd){others[i].fd, others[i].events, 0};
    poll(all, 1 + count, (int)((seconds < LONGEST_POLL ? seconds : LONGEST_POLL) * 1000 + 0.999));
    for (size_t i = 0; i < count; i++)
        others[i].revents = all[1 + i].revents;
    if (all[0].revents & ~POLLOUT)
        receive(connection);
}

bool connection_next(struct connection *connection, uint16_t *type, struct unpack *body)
{
    size_t left = connection->in.size - connection->in_taken;
    size_t size;

    if (left < FRAME_HEADER_SIZE)
        return false;

    const uint8_t *frame = connection->in.data + connection->in_taken;
    if (frame_read_header(frame, type, &size) < 0) {
        connection->broken = errno;
        return false;
    }
    if (left < FRAME_HEADER_SIZE + size)
        return false;
    *body = unpack_from(frame + FRAME_HEADER_SIZE, size);
    connection->in_taken += FRAME_HEADER_SIZE + size;
    return true;
}

const Pb__Frame *connection_read(struct connection *connection, uint16_t type, struct unpack *body)
{
    arena_reset(&connection->arena);

    const Pb__Frame *frame = message_read_reply(type, body, &connection->arena);
    if (body->failed)
        connection->broken = EPROTO;
    return frame;
}

const Pb__Frame *connection_next_message(struct connection *connection)
{
    const Pb__Frame *frame = NULL;
    struct unpack body;
    uint16_t type;

    while (!frame && connection->broken != EPROTO && connection_next(connection, &type, &body))
        frame = connection_read(connection, type, &body);
    return frame;
}
