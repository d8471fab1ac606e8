#include "control/secure/handshake.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/loop.h"

enum { DEADLINE_SECONDS = 5 };

struct handshake {
    struct event_base *base;
    int socket;
    SSL *connection;
    struct event *ready;
    double deadline;
    handshake_done *done;
    handshake_bare_done *bare_done;
    void *context;
};

static void on_ready(evutil_socket_t socket, short what, void *context);

static int wait_for(struct handshake *handshake, short what)
{
    struct timeval left = clock_timeval(handshake->deadline - clock_monotonic());

    loop_free_event(handshake->ready);
    handshake->ready = event_new(handshake->base, handshake->socket, what, on_ready, handshake);
    return handshake->ready ? event_add(handshake->ready, &left) : -1;
}

static int describe_failure(int kind, struct error *error)
{
    int reason = ERR_GET_REASON(ERR_peek_last_error());

    if (kind != SSL_ERROR_SSL && errno != 0)
        return error_set(error, errno, "%s", strerror(errno));
    if (kind != SSL_ERROR_SSL)
        return error_set(error, ECONNRESET, "the other end hung up");
    if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_HTTP_REQUEST)
        return error_set(error, EPROTO, "the other end does not speak TLS");
    return error_set(error, EACCES, "the two ends do not have the same key");
}

/* Returns 1 while there is more to do. */
static int advance(struct handshake *handshake, struct error *error)
{
    int refusal = 0;

    /* The first message costs a new key pair, so first check that the connection was not
     * refused. */
    if (SSL_in_before(handshake->connection) &&
        getsockopt(handshake->socket, SOL_SOCKET, SO_ERROR, &refusal,
                   &(socklen_t){sizeof refusal}) == 0 &&
        refusal != 0)
        return error_set(error, refusal, "%s", strerror(refusal));
    ERR_clear_error();
    errno = 0;

    int kind = SSL_get_error(handshake->connection, SSL_do_handshake(handshake->connection));
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return wait_for(handshake, kind == SSL_ERROR_WANT_READ ? EV_READ : EV_WRITE) < 0
                   ? error_no_memory(error)
                   : 1;
    if (kind != SSL_ERROR_NONE)
        return describe_failure(kind, error);
    if (!psk_proven_node(handshake->connection))
        return error_set(error, EACCES, "the other end did not prove the key");
    return 0;
}

static struct bufferevent *hand_over(struct handshake *handshake, struct error *error)
{
    /* libevent takes over the connection even when this fails, and the socket only if not. */
    struct bufferevent *stream =
        bufferevent_openssl_socket_new(handshake->base, handshake->socket, handshake->connection,
                                       BUFFEREVENT_SSL_OPEN, BEV_OPT_CLOSE_ON_FREE);
    handshake->connection = NULL;
    if (stream)
        handshake->socket = -1;
    else
        error_no_memory(error);
    return stream;
}

static void hand_over_bare(struct handshake *handshake, bool proven)
{
    SSL *connection = proven ? handshake->connection : NULL;

    if (proven) {
        handshake->connection = NULL;
        handshake->socket = -1;
    }
    ERR_clear_error();
    handshake->bare_done(handshake->context, connection);
    handshake_cancel(handshake);
}

static void on_ready(evutil_socket_t socket UNUSED, short what, void *context)
{
    struct handshake *handshake = context;
    struct error error;

    int result = what & EV_TIMEOUT
                     ? error_set(&error, ETIMEDOUT, "no answer within %d s", DEADLINE_SECONDS)
                     : advance(handshake, &error);
    if (result > 0)
        return;

    if (handshake->bare_done) {
        hand_over_bare(handshake, result == 0);
        return;
    }

    const char *node = psk_proven_node(handshake->connection);
    struct bufferevent *stream = result == 0 ? hand_over(handshake, &error) : NULL;
    int cause = errno;
    ERR_clear_error(); /* a leftover would fail the next call on another connection */
    errno = cause;
    handshake->done(handshake->context, stream, stream ? node : NULL, &error);
    handshake_cancel(handshake);
}

struct handshake *handshake_start(struct event_base *base, int socket, SSL *connection,
                                  handshake_done *done, void *context)
{
    struct handshake *handshake = calloc(1, sizeof *handshake);

    if (!handshake) {
        SSL_free(connection);
        file_close(socket);
        return NULL;
    }
    *handshake = (struct handshake){.base = base,
                                    .socket = socket,
                                    .connection = connection,
                                    .deadline = clock_monotonic() + DEADLINE_SECONDS,
                                    .done = done,
                                    .context = context};
    if (!connection || !SSL_set_fd(connection, socket) || wait_for(handshake, EV_WRITE) < 0) {
        handshake_cancel(handshake);
        return NULL;
    }
    return handshake;
}

struct handshake *handshake_start_bare(struct event_base *base, int socket, SSL *connection,
                                       handshake_bare_done *done, void *context)
{
    struct handshake *handshake = handshake_start(base, socket, connection, NULL, context);

    if (handshake)
        handshake->bare_done = done;
    return handshake;
}

void handshake_close(SSL *connection)
{
    int socket = connection ? SSL_get_fd(connection) : -1;

    SSL_free(connection);
    file_close(socket);
}

void handshake_cancel(struct handshake *handshake)
{
    if (!handshake)
        return;
    loop_free_event(handshake->ready);
    SSL_free(handshake->connection);
    file_close(handshake->socket);
    free(handshake);
}
