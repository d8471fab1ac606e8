#include "carbon/carbon.h"

#include <errno.h>
#include <event2/buffer.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "carbon/line.h"

enum {
    MOST_WAITING_BYTES = 64 << 20,
    DATAGRAM_BYTES = 1400,
    STREAM_BYTES_A_TURN = 64 * 1024,
    RETRY_SECONDS = 2,
    STALL_SECONDS = 30,
};

struct carbon {
    struct event_base *base;
    const struct config *config;
    struct endpoint endpoint;
    struct resolver *resolver;
    struct problems *problems;
    struct problem problem;
    struct carbon_counts counts;

    struct pack line;
    struct evbuffer *waiting; /* whole lines */
    size_t sent;              /* of the first of them, which a new connection must get again */
    struct event *retry;
    struct lookup *lookup;
    size_t failures; /* each moves on to the server's next address */
    int socket;
    struct event *writable;
    struct event *readable;
    bool is_connected;
};

static void hang_up(struct carbon *carbon)
{
    loop_free_event(carbon->writable);
    loop_free_event(carbon->readable);
    file_close(carbon->socket);
    carbon->writable = carbon->readable = NULL;
    carbon->socket = -1;
    carbon->sent = 0;
    carbon->is_connected = false;
}

static void fail(struct carbon *carbon, const char *cause)
{
    problem_raise(carbon->problems, &carbon->problem, "carbon_server %s port %u: %s",
                  carbon->endpoint.host, carbon->endpoint.port, cause);
    carbon->failures++;
    hang_up(carbon);
    loop_after(carbon->retry, RETRY_SECONDS);
}

/* The size of the whole lines within the first `most` bytes, or else of the first line. */
static size_t measure_lines(struct evbuffer *lines, size_t most)
{
    size_t size = evbuffer_get_length(lines) < most ? evbuffer_get_length(lines) : most;
    const uint8_t *bytes = evbuffer_pullup(lines, (ssize_t)size);
    const uint8_t *end = bytes ? memrchr(bytes, '\n', size) : NULL;

    return end ? (size_t)(end + 1 - bytes) : (size_t)evbuffer_search(lines, "\n", 1, NULL).pos + 1;
}

static int send_lines(struct carbon *carbon)
{
    size_t size = measure_lines(
        carbon->waiting, carbon->config->carbon.uses_udp ? DATAGRAM_BYTES : STREAM_BYTES_A_TURN);
    const uint8_t *bytes = evbuffer_pullup(carbon->waiting, (ssize_t)size);
    ssize_t sent =
        bytes ? send(carbon->socket, bytes + carbon->sent, size - carbon->sent, MSG_NOSIGNAL) : -1;

    if (sent < 0)
        return errno == EAGAIN ? 0 : -1;

    const uint8_t *end = memrchr(bytes, '\n', carbon->sent + (size_t)sent);
    size_t whole = end ? (size_t)(end + 1 - bytes) : 0;
    carbon->sent += (size_t)sent - whole;
    return evbuffer_drain(carbon->waiting, whole);
}

/* A socket whose connection was refused is writable too. */
static int failure_of(int socket)
{
    int code = 0;

    getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    return code;
}

static void on_writable(evutil_socket_t socket, short what, void *context)
{
    struct carbon *carbon = context;
    bool has_lines = evbuffer_get_length(carbon->waiting) > 0;

    if (what & EV_TIMEOUT) {
        fail(carbon, carbon->is_connected ? "it has stopped reading" : "it does not answer");
        return;
    }
    if ((has_lines && send_lines(carbon) < 0) || (errno = failure_of(socket)) != 0) {
        fail(carbon, strerror(errno));
        return;
    }
    carbon->is_connected = true;
    if (evbuffer_get_length(carbon->waiting) > 0)
        loop_after(carbon->writable, STALL_SECONDS);
    else if (has_lines || !carbon->config->carbon.uses_udp)
        problem_clear(carbon->problems, &carbon->problem, "carbon_server takes samples again");
}

/* Carbon never sends anything, so a readable socket means that the connection was closed or
 * refused. */
static void on_readable(evutil_socket_t socket, short what UNUSED, void *context)
{
    char ignored[512];
    ssize_t size = read(socket, ignored, sizeof ignored);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        fail(context, size == 0 ? "it has closed the connection" : strerror(errno));
}

static int open_socket(const struct carbon *carbon, const struct address *address)
{
    if (!carbon->config->carbon.uses_udp)
        return socket_connect(address, NULL);

    int datagrams = socket(address->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (datagrams < 0 || connect(datagrams, &address->any, address_size(address)) == 0)
        return datagrams;
    file_close(datagrams);
    return -1;
}

static void on_looked_up(void *context, const struct lookup_answer *answer)
{
    struct carbon *carbon = context;

    carbon->lookup = NULL;
    if (answer->count == 0) {
        fail(carbon, answer->error.text);
        return;
    }

    int socket = carbon->socket =
        open_socket(carbon, &answer->addresses[carbon->failures % answer->count]);
    if (socket < 0 ||
        !(carbon->writable = event_new(carbon->base, socket, EV_WRITE, on_writable, carbon)) ||
        !(carbon->readable =
              event_new(carbon->base, socket, EV_READ | EV_PERSIST, on_readable, carbon))) {
        fail(carbon, strerror(errno));
        return;
    }

    int milliseconds = carbon->config->carbon.timeout_milliseconds;
    event_add(carbon->readable, NULL);
    loop_after(carbon->writable, milliseconds > 0 ? milliseconds / 1000.0 : STALL_SECONDS);
}

static void on_retry(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct carbon *carbon = context;

    if (!(carbon->lookup = lookup_start(carbon->resolver, &carbon->endpoint, on_looked_up, carbon)))
        fail(carbon, strerror(errno));
}

void carbon_export(struct carbon *carbon, const struct series *series, uint32_t time)
{
    size_t waiting = evbuffer_get_length(carbon->waiting);

    if (isnan(series->number))
        return;
    pack_reset(&carbon->line);
    carbon_line(&carbon->line, carbon->config, series, time);
    if (waiting > MOST_WAITING_BYTES || carbon->line.failed ||
        evbuffer_add(carbon->waiting, carbon->line.data, carbon->line.size) < 0) {
        carbon->counts.dropped++;
        return;
    }
    carbon->counts.exported++;
    if (waiting == 0 && carbon->is_connected)
        loop_after(carbon->writable, STALL_SECONDS);
}

struct carbon *carbon_create(struct event_base *base, const struct config *config,
                             struct resolver *resolver, struct problems *problems)
{
    struct carbon *carbon = malloc(sizeof *carbon);

    if (!carbon)
        return NULL;
    *carbon = (struct carbon){.base = base,
                              .config = config,
                              .resolver = resolver,
                              .problems = problems,
                              .waiting = evbuffer_new(),
                              .retry = evtimer_new(base, on_retry, carbon),
                              .socket = -1};
    if (!carbon->waiting || !carbon->retry ||
        endpoint_parse(config->carbon.server, (uint16_t)config->carbon.port, &carbon->endpoint,
                       NULL) < 0) {
        carbon_destroy(carbon);
        return NULL;
    }
    loop_after(carbon->retry, 0);
    return carbon;
}

void carbon_destroy(struct carbon *carbon)
{
    if (!carbon)
        return;
    hang_up(carbon);
    lookup_cancel(carbon->lookup);
    loop_free_event(carbon->retry);
    if (carbon->waiting)
        evbuffer_free(carbon->waiting);
    pack_release(&carbon->line);
    problem_forget(carbon->problems, &carbon->problem);
    free(carbon);
}

struct carbon_counts carbon_counts(const struct carbon *carbon)
{
    return carbon->counts;
}
