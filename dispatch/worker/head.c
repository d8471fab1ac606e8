#include "worker/head.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "control/secure/handshake.h"
#include "wire/tunnels.h"
#include "worker/attempts.h"
#include "worker/forwarder.h"
#include "worker/jobs.h"
#include "worker/machine.h"
#include "worker/preparation.h"
#include "worker/process.h"
#include "worker/reports.h"

enum { MOST_ADDRESSES = 8, EXIT_REFUSED = 2 };
/* An idle head pings every 3 s. One of version 1 ignores our Hello, and hangs up after 10. */
enum { MOST_SILENT_SECONDS = 10, UNANSWERED_SECONDS = 5 };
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
    struct link *link;  /* the worker's too, once we are admitted */
    struct arena arena; /* for one frame at a time */
    unsigned silent_seconds;
    uint64_t frames_sent; /* a second ago */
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

    if (!head->worker->link && head->silent_seconds >= UNANSWERED_SECONDS)
        why = "it does not answer; if it is of an earlier release, upgrade the head first";
    if (head->worker->stopping)
        event_base_loopbreak(head->worker->base);
    else
        try_again(head, why);
    disconnect(head);
}

static void take_welcome(struct head *head, const Pb__Welcome *welcome)
{
    struct worker *worker = head->worker;

    if (worker->settings->probe) {
        printf("cluster=%s\nchannel=%s\nlocal=%s\n", welcome->cluster, welcome->metrics_channel,
               worker->address);
        event_base_loopbreak(worker->base);
        return;
    }
    worker->tunnels = tunnels_create(worker->base, head->link, message_send);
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

static void take_refusal(struct head *head, const Pb__Refused *refused)
{
    if (refused->error != EBUSY ||
        (!head->ever_admitted && clock_monotonic() - head->created > NAME_CLASH_SECONDS))
        give_up(head, refused->text);
    else
        on_closed(head, refused->text);
}

/* Fails if the connection has to start over. */
static int take_order(struct worker *worker, const Pb__Frame *frame)
{
    switch (frame->kind_case) {
    case PB__FRAME__KIND_BRIEF:
        jobs_learn(worker, frame->brief);
        break;
    case PB__FRAME__KIND_LIMITS:
        jobs_set_limits(worker, frame->limits);
        break;
    case PB__FRAME__KIND_FORGET:
        jobs_forget(worker, frame->forget->token);
        break;
    case PB__FRAME__KIND_FILES:
        jobs_take_staged(worker, frame->files);
        break;
    case PB__FRAME__KIND_START:
        return attempts_enqueue(worker->attempts, frame->start);
    case PB__FRAME__KIND_ABORT:
        attempts_abort(worker->attempts, frame->abort->attempt);
        break;
    case PB__FRAME__KIND_EVICT:
        attempts_evict(worker->attempts, frame->evict->attempt);
        break;
    case PB__FRAME__KIND_PAUSE:
        processes_pause(worker->processes, frame->pause->paused);
        break;
    case PB__FRAME__KIND_SIGNAL:
        attempts_signal(worker->attempts, frame->signal->attempt, (int)frame->signal->signal);
        break;
    case PB__FRAME__KIND_RESUME:
        attempts_resume(worker->attempts, frame->resume);
        break;
    case PB__FRAME__KIND_RELEASE:
        attempts_release(worker->attempts, frame->release->attempt);
        break;
    case PB__FRAME__KIND_FORWARD:
        forwarder_start(worker->forwarder);
        break;
    default:
        tunnels_receive(worker->tunnels, frame);
    }
    return 0;
}

static int take_frame(struct head *head, const Pb__Frame *frame)
{
    if (frame->kind_case == PB__FRAME__KIND_REFUSED)
        take_refusal(head, frame->refused);
    else if (head->worker->link)
        return take_order(head->worker, frame);
    else if (frame->kind_case == PB__FRAME__KIND_WELCOME)
        take_welcome(head, frame->welcome);
    return 0;
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct head *head = context;
    const Pb__Frame *frame =
        type == FRAME_MESSAGE ? message_unpack_frame(body, &head->arena) : NULL;

    head->silent_seconds = 0;
    if (frame && take_frame(head, frame) < 0)
        body->failed = true;
    arena_reset(&head->arena);
}

static void on_drained(void *context)
{
    const struct worker *worker = ((struct head *)context)->worker;

    reports_send(worker->reports);
    tunnels_continue(worker->tunnels);
}

static void say_hello(struct head *head, int socket)
{
    struct worker *worker = head->worker;
    Pb__Hello hello = {
        MESSAGE(hello),
        .version = WIRE_VERSION,
        .probe = worker->settings->probe,
        .info = machine_describe(worker, socket, &head->arena),
        .time = clock_wall(),
    };

    if (hello.info && attempts_list_held(worker->attempts, &hello, &head->arena) == 0)
        message_send(head->link, &hello);
    else
        link_finish(head->link, "out of memory");
    arena_reset(&head->arena);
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
    head->silent_seconds = 0;
    head->frames_sent = 0;
    say_hello(head, socket);
}

static void dial(struct head *head)
{
    struct error error;
    int socket = socket_connect(&head->addresses[head->next_address++], &error);

    if (socket >= 0) {
        SSL *connection = psk_dial(head->tls, &head->worker->settings->key);

        socket_keep_queue_short(socket);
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

    if (!head->link)
        return;
    if (!preparation_pauses_link(head->worker) && ++head->silent_seconds > MOST_SILENT_SECONDS) {
        on_closed(head, "it has gone silent");
        return;
    }
    if (link_frames_sent(head->link) == head->frames_sent)
        message_send(head->link, &(Pb__Ping){MESSAGE(ping)});
    head->frames_sent = link_frames_sent(head->link);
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
    reports_send(worker->reports);
    message_send(worker->link, &(Pb__Goodbye){MESSAGE(goodbye)});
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
    arena_release(&head->arena);
    free(head);
}
