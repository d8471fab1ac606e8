#include "worker/head.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/link.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "control/secure/handshake.h"
#include "wire/tunnels.h"
#include "worker/attempts.h"
#include "worker/forwarder.h"
#include "worker/jobs.h"
#include "worker/machine.h"

enum { MOST_ADDRESSES = 8, SILENT_PINGS = 10, EXIT_REFUSED = 2 };
static const double FIRST_PAUSE = 0.05, LONGEST_PAUSE = 1;
/* Long enough for the head to miss a predecessor that lost power. */
static const double NAME_CLASH_SECONDS = 8;

struct head {
    struct worker *worker;
    SSL_CTX *tls;
    struct address addresses[MOST_ADDRESSES];
    int address_count, next_address;
    struct error resolver_error;

    struct handshake *handshake;
    struct link *link; /* the worker's too, once we are admitted */
    unsigned silent_pings;
    struct event *ping;
    struct event *redial;
    double pause;
    double created;
    bool ever_admitted;
    struct complaint unreachable;
};

static void give_up(struct head *head, const char *why)
{
    const struct endpoint *endpoint = &head->worker->settings->head;

    log_error("cannot join the head at %s port %u: %s", endpoint->host, endpoint->port, why);
    head->worker->exit_status = EXIT_REFUSED;
    event_base_loopbreak(head->worker->base);
}

static void try_again(struct head *head, const char *why)
{
    const struct worker_settings *settings = head->worker->settings;

    if (head->next_address < head->address_count) {
        loop_after(head->redial, 0);
    } else if (settings->probe) {
        give_up(head, why);
    } else {
        log_complain(&head->unreachable, "no connection to the head at %s port %u: %s; trying on",
                     settings->head.host, settings->head.port, why);
        /* Spread out, so that a large cluster does not come back all at once. */
        loop_after(head->redial, head->pause * (0.5 + arc4random_uniform(500) / 1000.0));
        head->pause = 2 * head->pause < LONGEST_PAUSE ? 2 * head->pause : LONGEST_PAUSE;
    }
}

static void disconnect(struct head *head)
{
    struct worker *worker = head->worker;

    tunnels_destroy(worker->tunnels);
    link_destroy(head->link);
    worker->tunnels = NULL;
    worker->link = head->link = NULL;
    attempts_disconnect(worker->attempts);
    jobs_forget_all(worker);
    forwarder_stop(worker->forwarder);
}

static void on_closed(void *context, const char *why)
{
    struct head *head = context;

    if (head->worker->stopping)
        event_base_loopbreak(head->worker->base);
    else
        try_again(head, why);
    disconnect(head);
}

static void take_welcome(struct head *head, struct unpack *body)
{
    struct worker *worker = head->worker;
    const char *cluster = unpack_string(body);
    const char *channel = unpack_string(body);

    if (worker->settings->probe) {
        printf("cluster=%s\nchannel=%s\nlocal=%s\n", cluster, channel, worker->address);
        event_base_loopbreak(worker->base);
        return;
    }
    worker->tunnels = tunnels_create(worker->base, head->link);
    if (!worker->tunnels) {
        on_closed(head, "out of memory");
        return;
    }
    worker->link = head->link;
    log_recovered(&head->unreachable, "connected to the head");
    if (!head->ever_admitted)
        loop_notify_ready();
    head->ever_admitted = true;
    head->pause = FIRST_PAUSE;
}

static void take_refusal(struct head *head, struct unpack *body)
{
    bool passing = unpack_u8(body);
    const char *why = unpack_string(body);

    if (!passing ||
        (!head->ever_admitted && clock_monotonic() - head->created > NAME_CLASH_SECONDS))
        give_up(head, why);
    else
        on_closed(head, why);
}

static void take_order(struct worker *worker, uint16_t type, struct unpack *body)
{
    switch (type) {
    case WIRE_JOB:
        jobs_learn(worker, body);
        break;
    case WIRE_FORGET:
        jobs_forget(worker, unpack_u64(body));
        break;
    case WIRE_STAGE:
        jobs_take_staged(worker, body);
        break;
    case WIRE_START:
    case WIRE_ABORT:
    case WIRE_SIGNAL:
    case WIRE_RESUME:
    case WIRE_RELEASE:
        attempts_take_frame(worker->attempts, type, body);
        break;
    case WIRE_FORWARD:
        forwarder_start(worker->forwarder);
        break;
    default:
        tunnels_receive(worker->tunnels, type, body);
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct head *head = context;

    head->silent_pings = 0;
    if (type == WIRE_REFUSED)
        take_refusal(head, body);
    else if (head->worker->link)
        take_order(head->worker, type, body);
    else if (type == WIRE_WELCOME)
        take_welcome(head, body);
}

static void on_drained(void *context)
{
    attempts_report(((struct head *)context)->worker->attempts);
}

static void on_secured(void *context, struct bufferevent *stream, const char *node UNUSED,
                       const struct error *error)
{
    static const struct link_handlers handlers = {on_frame, on_closed, on_drained};
    struct head *head = context;

    head->handshake = NULL;
    if (!stream && errno == EACCES && !head->ever_admitted) {
        give_up(head, "it does not have our key; `vagus key NAME` on the head prints a node's key");
        return;
    }

    int socket = stream ? bufferevent_getfd(stream) : -1;
    head->link = stream ? link_create(stream, &handlers, head) : NULL;
    if (!head->link) {
        try_again(head, stream ? "out of memory" : error->text);
        return;
    }
    head->next_address = head->address_count;
    head->silent_pings = 0;

    struct pack *body = link_begin(head->link, WIRE_HELLO);
    machine_pack_hello(head->worker, socket, body);
    attempts_pack_held(head->worker->attempts, body);
    link_end(head->link);
}

static void dial(struct head *head)
{
    struct error error;
    int socket = socket_connect(&head->addresses[head->next_address++], &error);

    if (socket >= 0) {
        SSL *connection = psk_dial(head->tls, &head->worker->settings->key);

        head->handshake = handshake_start(head->worker->base, socket, connection, on_secured, head);
    }
    if (!head->handshake)
        try_again(head, socket < 0 ? error.text : "out of memory");
}

static void resolve(void *context)
{
    struct head *head = context;
    const struct endpoint *endpoint = &head->worker->settings->head;

    head->next_address = 0;
    head->address_count = address_resolve(endpoint->host, endpoint->port, AF_UNSPEC,
                                          head->addresses, MOST_ADDRESSES, &head->resolver_error);
}

static void on_resolved(void *context, bool ran)
{
    struct head *head = context;

    if (!ran || head->worker->stopping)
        return;
    if (head->address_count > 0)
        dial(head);
    else
        try_again(head, head->resolver_error.text);
}

static void on_redial(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct head *head = context;

    if (head->next_address < head->address_count)
        dial(head);
    else if (offload_submit(head->worker->offload, resolve, on_resolved, head) < 0)
        try_again(head, "cannot start a thread");
}

static void on_ping(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct head *head = context;

    if (head->link && ++head->silent_pings > SILENT_PINGS)
        on_closed(head, "it has gone silent");
    else if (head->link)
        link_send(head->link, WIRE_PING, NULL, 0);
}

struct head *head_create(struct worker *worker, struct error *error)
{
    struct head *head = malloc(sizeof *head);

    error_no_memory(error);
    if (!head)
        return NULL;
    *head = (struct head){.worker = worker, .pause = FIRST_PAUSE, .created = clock_monotonic()};
    head->tls = psk_context_create(error);
    head->ping = loop_every(worker->base, 1, on_ping, head);
    head->redial = evtimer_new(worker->base, on_redial, head);
    if (!head->tls || !head->ping || !head->redial) {
        head_destroy(head);
        return NULL;
    }
    loop_after(head->redial, 0);
    return head;
}

void head_take_leave(struct head *head)
{
    struct worker *worker = head->worker;

    if (!worker->link || worker->exit_status != 0)
        return;
    attempts_report(worker->attempts);
    link_send(worker->link, WIRE_GOODBYE, NULL, 0);
    link_finish(worker->link, "stopping");
    attempts_disconnect(worker->attempts);
    event_base_loopexit(worker->base, &(struct timeval){.tv_sec = 1});
    event_base_dispatch(worker->base);
}

void head_destroy(struct head *head)
{
    if (!head)
        return;
    disconnect(head);
    handshake_cancel(head->handshake);
    loop_free_event(head->ping);
    loop_free_event(head->redial);
    SSL_CTX_free(head->tls);
    free(head);
}
