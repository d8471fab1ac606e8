#include "keeper/relay.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "control/ranks/greeting.h"

/* The head may be restarting, and the other rank hears of the call through it. */
static const double WAITING_SECONDS = 30, PAUSE_SECONDS = 0.25;

struct relay_call {
    struct event_base *base;
    const struct credentials *credentials;
    struct greeting greeting;
    bool first;
    handshake_bare_done *done;
    void *context;
    double deadline;

    int socket; /* until the handshake has it */
    struct event *ready;
    struct handshake *handshake;
};

void relay_hang_up(struct relay_call *call)
{
    if (!call)
        return;
    loop_free_event(call->ready);
    file_close(call->socket);
    handshake_cancel(call->handshake);
    free(call);
}

static void finish(void *context, SSL *connection)
{
    struct relay_call *call = context;

    /* The relay could have joined any two of the job's calls. */
    if (connection && strcmp(psk_proven_node(connection), call->greeting.name) != 0) {
        handshake_close(connection);
        connection = NULL;
    }
    call->handshake = NULL;
    call->done(call->context, connection);
    relay_hang_up(call);
}

static int await(struct relay_call *call, short what, double seconds, event_callback_fn then)
{
    loop_free_event(call->ready);
    call->ready = event_new(call->base, call->socket, what, then, call);
    if (call->ready)
        loop_after(call->ready, seconds);
    return call->ready ? 0 : -1;
}

static SSL *take_role(const struct relay_call *call)
{
    const struct credentials *own = call->credentials;
    struct key key;

    if (!call->first)
        return psk_accept(own->tls, &own->secret);
    return key_for_node(&own->secret, call->greeting.name, &key, NULL) == 0
               ? psk_dial(own->tls, &key)
               : NULL;
}

static void on_paused(evutil_socket_t socket, short what, void *call);

static void call_again(struct relay_call *call)
{
    event_del(call->ready);
    file_close(call->socket);
    call->socket = -1;
    if (clock_monotonic() > call->deadline || await(call, 0, PAUSE_SECONDS, on_paused) < 0)
        finish(call, NULL);
}

static void on_joined(evutil_socket_t socket, short what UNUSED, void *context)
{
    struct relay_call *call = context;
    uint8_t answer = 0;

    if (recv(socket, &answer, 1, 0) != 1 || answer != GREETING_JOINED) {
        call_again(call);
        return;
    }
    socket_keep_alive(socket);
    call->socket = -1;
    call->handshake = handshake_start_bare(call->base, socket, take_role(call), finish, call);
    if (!call->handshake)
        finish(call, NULL);
}

static void on_connected(evutil_socket_t socket, short what UNUSED, void *context)
{
    struct relay_call *call = context;

    if (send(socket, &call->greeting, sizeof call->greeting, MSG_NOSIGNAL) != sizeof call->greeting)
        call_again(call);
    else if (await(call, EV_READ, WAITING_SECONDS, on_joined) < 0)
        finish(call, NULL);
}

static int dial(struct relay_call *call)
{
    call->socket = socket_connect(&call->credentials->entry->head, NULL);
    return call->socket < 0 ? -1 : await(call, EV_WRITE, WAITING_SECONDS, on_connected);
}

static void on_paused(evutil_socket_t socket UNUSED, short what UNUSED, void *call)
{
    if (dial(call) < 0)
        finish(call, NULL);
}

struct relay_call *relay_call(struct event_base *base, const struct credentials *credentials,
                              const char *name, bool first, handshake_bare_done *done,
                              void *context)
{
    const struct entry *entry = credentials->entry;
    struct relay_call *call = entry->head.any.sa_family == AF_UNSPEC ? NULL : malloc(sizeof *call);

    if (!call)
        return NULL;
    *call = (struct relay_call){.base = base,
                                .credentials = credentials,
                                .greeting = greeting_make(entry->job, &credentials->secret, name),
                                .first = first,
                                .done = done,
                                .context = context,
                                .deadline = clock_monotonic() + WAITING_SECONDS};
    if (dial(call) == 0)
        return call;
    relay_hang_up(call);
    return NULL;
}
