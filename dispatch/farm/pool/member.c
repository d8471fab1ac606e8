#include "farm/pool/member.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/thread.h"
#include "control/ranks/child.h"
#include "engine/engine.h"
#include "farm/pool/gate.h"
#include "farm/pool/stream.h"

struct member {
    struct carrier carrier;
    struct stream stream;
    pthread_mutex_t sending;
    pthread_t lookout;
    _Atomic bool is_leaving;
};

static int send_parts(struct carrier *carrier, int peer UNUSED, const struct pack *start,
                      const struct iovec *parts, int count)
{
    struct member *member = (struct member *)carrier;
    struct stream *stream = &member->stream;

    pthread_mutex_lock(&member->sending);

    int status = stream_send(stream, start->data, start->size, parts, count);
    while (stream->unsent) {
        poll(&(struct pollfd){stream->socket, POLLOUT, 0}, 1, -1);
        stream_flush(stream);
    }
    pthread_mutex_unlock(&member->sending);
    return status < 0 ? error_no_memory(last_error()) : 0;
}

static int send_message(struct carrier *carrier, int peer, const void *data, size_t size)
{
    return send_parts(carrier, peer, &(struct pack){.data = (uint8_t *)data, .size = size}, NULL,
                      0);
}

static int receive(struct carrier *carrier, double timeout, struct delivery *delivery)
{
    struct stream *stream = &((struct member *)carrier)->stream;
    double deadline = deadline_after(timeout);
    int status;

    for (bool in_time = true; (status = stream_receive(stream, delivery)) == 0 && in_time;
         in_time = clock_monotonic() < deadline)
        poll(&(struct pollfd){stream->socket, POLLIN, 0}, 1,
             (int)ceil(1000 * fmax(deadline - clock_monotonic(), 0)));
    if (status < 0) {
        error_set(last_error(), ECONNRESET, "the connection has closed");
        *delivery = (struct delivery){.kind = DELIVERY_LOST};
    }
    return status != 0;
}

/* Nothing else would stop a long task, or what it has started, once nobody waits for it. */
static void *look_out(void *context)
{
    struct member *member = context;

    while (poll(&(struct pollfd){member->stream.socket, POLLRDHUP, 0}, 1, -1) < 0)
        ;
    if (!member->is_leaving)
        kill(0, SIGKILL);
    return NULL;
}

static void destroy(struct carrier *carrier)
{
    struct member *member = (struct member *)carrier;

    member->is_leaving = true;
    shutdown(member->stream.socket, SHUT_RD);
    pthread_join(member->lookout, NULL);
    stream_close(&member->stream);
    free(member);
}

bool member_is_wanted(void)
{
    return getenv(MEMBER_SOCKET_VARIABLE) || getenv(GATE_ADDRESSES_VARIABLE);
}

static int open_socket(struct error *error)
{
    const char *inherited = getenv(MEMBER_SOCKET_VARIABLE),
               *addresses = getenv(GATE_ADDRESSES_VARIABLE);
    const char *secret = getenv(GATE_SECRET_VARIABLE), *number = getenv("VAGUS_TASK");
    int socket = inherited ? child_inherit_socket(inherited) : -1;

    if (socket >= 0)
        return socket;
    if (!addresses || !secret || !number)
        return error_set(error, EBADF,
                         "what started this worker did not pass its pool's socket or variables on");
    return gate_dial(addresses, secret, (uint32_t)strtoul(number, NULL, 10), error);
}

struct carrier *member_join(struct error *error)
{
    struct member *member = malloc(sizeof *member);

    if (!member) {
        error_no_memory(error);
        return NULL;
    }
    *member = (struct member){.carrier = {.rank = 1,
                                          .size = 2,
                                          .survives_loss = true,
                                          .send = send_message,
                                          .send_parts = send_parts,
                                          .receive = receive,
                                          .destroy = destroy},
                              .stream.socket = open_socket(error),
                              .sending = PTHREAD_MUTEX_INITIALIZER};

    /* What its tasks start is no worker of this pool. */
    unsetenv(MEMBER_SOCKET_VARIABLE);
    unsetenv(GATE_ADDRESSES_VARIABLE);
    unsetenv(GATE_SECRET_VARIABLE);
    if (member->stream.socket >= 0 && thread_start(&member->lookout, look_out, member, error) == 0)
        return &member->carrier;

    int cause = errno;
    stream_close(&member->stream);
    free(member);
    errno = cause;
    return NULL;
}
