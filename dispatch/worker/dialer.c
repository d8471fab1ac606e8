#include "worker/dialer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/loop.h"
#include "base/net/socket.h"
#include "base/offload.h"
#include "control/secure/handshake.h"

enum { MOST_ADDRESSES = 8 };
static const double FIRST_PAUSE = 0.05, LONGEST_PAUSE = 1;

struct dialer {
    struct worker *worker;
    SSL_CTX *tls;
    const struct dialer_handlers *handlers;
    void *context;
    struct endpoint endpoint;

    struct address addresses[MOST_ADDRESSES];
    int address_count, next_address;
    struct error resolver_error;

    struct handshake *handshake;
    struct event *timer;
    double pause; /* 0 before the first try */
    bool rests, resolves;
};

/* Spread out, so that a large cluster does not come back all at once. */
static void try_after_pause(struct dialer *dialer)
{
    double share = 0.5 + (double)(wire_random_id() % 500) / 1000;

    loop_after(dialer->timer, dialer->pause * share);
    dialer->pause = fmin(fmax(2 * dialer->pause, FIRST_PAUSE), LONGEST_PAUSE);
}

static void fail(struct dialer *dialer, int code, const char *why)
{
    if (code != EACCES && dialer->next_address < dialer->address_count) {
        loop_after(dialer->timer, 0);
        return;
    }
    try_after_pause(dialer);
    dialer->handlers->failed(dialer->context, dialer, code, why);
}

static void on_secured(void *context, struct bufferevent *stream, const char *node UNUSED,
                       const struct error *error)
{
    struct dialer *dialer = context;

    dialer->handshake = NULL;
    if (!stream) {
        fail(dialer, errno, error->text);
        return;
    }
    dialer_rest(dialer);
    dialer->handlers->connected(dialer->context, dialer, stream);
}

static void dial(struct dialer *dialer)
{
    struct worker *worker = dialer->worker;
    struct error error;
    int socket = socket_connect(&dialer->addresses[dialer->next_address++], &error);

    if (socket >= 0) {
        socket_keep_queue_short(socket);
        dialer->handshake =
            handshake_start(worker->base, socket, psk_dial(dialer->tls, &worker->settings->key),
                            on_secured, dialer);
    }
    if (!dialer->handshake)
        fail(dialer, EHOSTUNREACH, socket < 0 ? error.text : "out of memory");
}

static void resolve(void *context)
{
    struct dialer *dialer = context;

    dialer->address_count =
        address_resolve(dialer->endpoint.host, dialer->endpoint.port, AF_UNSPEC, dialer->addresses,
                        MOST_ADDRESSES, &dialer->resolver_error);
}

static void on_resolved(void *context, bool ran)
{
    struct dialer *dialer = context;

    dialer->resolves = false;
    dialer->next_address = dialer->rests ? MOST_ADDRESSES : 0;
    if (!ran || dialer->rests || dialer->worker->stopping)
        return;
    if (dialer->address_count > 0)
        dial(dialer);
    else
        fail(dialer, EHOSTUNREACH, dialer->resolver_error.text);
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct dialer *dialer = context;

    if (dialer->resolves || dialer->handshake)
        return;
    if (dialer->next_address < dialer->address_count) {
        dial(dialer);
        return;
    }
    dialer->resolves = offload_submit(dialer->worker->offload, resolve, on_resolved, dialer) == 0;
    if (!dialer->resolves)
        fail(dialer, EAGAIN, "cannot start a thread");
}

struct dialer *dialer_create(struct worker *worker, SSL_CTX *tls, const char *head,
                             const struct dialer_handlers *handlers, void *context)
{
    struct dialer *dialer = malloc(sizeof *dialer);

    if (!dialer)
        return NULL;
    *dialer = (struct dialer){
        .worker = worker, .tls = tls, .handlers = handlers, .context = context, .rests = true};
    dialer->timer = evtimer_new(worker->base, on_timer, dialer);
    if (dialer->timer && endpoint_parse(head, WIRE_DEFAULT_PORT, &dialer->endpoint, NULL) == 0)
        return dialer;
    dialer_destroy(dialer);
    return NULL;
}

void dialer_destroy(struct dialer *dialer)
{
    if (!dialer)
        return;
    handshake_cancel(dialer->handshake);
    loop_free_event(dialer->timer);
    free(dialer);
}

const struct endpoint *dialer_endpoint(const struct dialer *dialer)
{
    return &dialer->endpoint;
}

void dialer_resume(struct dialer *dialer, bool afresh)
{
    if (afresh)
        dialer->pause = fmin(dialer->pause, FIRST_PAUSE);
    dialer->rests = false;
    try_after_pause(dialer);
}

void dialer_rest(struct dialer *dialer)
{
    handshake_cancel(dialer->handshake);
    event_del(dialer->timer);
    dialer->handshake = NULL;
    dialer->next_address = MOST_ADDRESSES;
    dialer->rests = true;
}
