#include "worker/head.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/loop.h"
#include "control/state_folder.h"
#include "wire/tunnels.h"
#include "worker/attempts.h"
#include "worker/closing.h"
#include "worker/dialer.h"
#include "worker/forwarder.h"
#include "worker/gpu_watch.h"
#include "worker/jobs.h"
#include "worker/machine.h"
#include "worker/preparation.h"
#include "worker/process.h"
#include "worker/reports.h"

enum { EXIT_REFUSED = 2 };

/* An idle head pings every 3 s. One of version 1 ignores our Hello, and hangs up after 10. Where
 * there is a standby, we must be looking for it by the time that it takes over. */
enum { MOST_SILENT_SECONDS = 10, UNANSWERED_SECONDS = 5, MOST_SILENT_WITH_STANDBY = 5 };

/* Long enough for the head to miss a predecessor that lost power. */
static const double NAME_CLASH_SECONDS = 8;

/* All the heads are dialled at once, and only the one that serves listens. */
struct head {
    struct worker *worker;
    SSL_CTX *tls;
    struct pack addresses; /* a string list */
    struct dialer *dialers[ENDPOINTS_MOST], *latest;
    unsigned dialer_count;
    unsigned failed; /* a bit for each dialer */

    struct link *link;  /* the worker's too, once we are admitted */
    struct arena arena; /* for one frame at a time */
    unsigned silent_seconds;
    uint64_t frames_sent; /* a second ago */
    uint64_t term;
    struct event *ping;
    double created;
    bool ever_admitted, has_standby;
    struct complaint unreachable;
};

static void give_up(struct head *head, const char *why)
{
    const struct endpoint *endpoint = dialer_endpoint(head->latest);

    log_error("cannot join the head at %s port %u: %s", endpoint->host, endpoint->port, why);
    head->worker->exit_status = EXIT_REFUSED;
    event_base_loopbreak(head->worker->base);
}

static void complain(struct head *head, const struct dialer *dialer, const char *why)
{
    const struct endpoint *endpoint = dialer_endpoint(dialer);

    log_complain(&head->unreachable, "no connection to the head at %s port %u: %s; trying on",
                 endpoint->host, endpoint->port, why);
}

static void resume_dialling(struct head *head, bool afresh)
{
    for (unsigned i = 0; i < head->dialer_count; i++)
        dialer_resume(head->dialers[i], afresh);
}

static void try_again(struct head *head, const char *why)
{
    if (head->worker->settings->probe) {
        give_up(head, why);
        return;
    }
    complain(head, head->latest, why);
    resume_dialling(head, head->worker->link);
}

static int add_dialer(struct head *head, const char *address);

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

static int save_key(const struct worker_settings *settings, const char *text, struct error *error)
{
    char path[PATH_MAX];

    return folder_create(settings->folder, 0755, error) < 0 ||
                   file_path(path, error, "%s/" STATE_NODE_KEY, settings->folder) < 0
               ? -1
               : file_replace(path, text, strlen(text), 0600, error);
}

static void take_welcome(struct head *head, const Pb__Welcome *welcome)
{
    struct worker *worker = head->worker;
    const struct worker_settings *settings = worker->settings;
    struct error error;

    if (settings->enrol && save_key(settings, welcome->key, &error) < 0) {
        give_up(head, error.text);
        return;
    }
    if (settings->probe)
        printf("cluster=%s\nchannel=%s\nlocal=%s\nhead=%s\n", welcome->cluster,
               welcome->metrics_channel, worker->address, worker->head_address);
    if (settings->probe || settings->enrol) {
        link_set_paused(head->link, true);
        event_base_loopbreak(worker->base);
        return;
    }
    if (welcome->term > 0 && welcome->term < head->term) {
        on_closed(head, "another head has taken over from it");
        return;
    }
    worker->tunnels = tunnels_create(worker->base, head->link, message_send);
    if (!worker->tunnels) {
        on_closed(head, "out of memory");
        return;
    }
    worker->link = head->link;
    if (closing_has_begun(worker->closing))
        message_send(worker->link, &(Pb__Closing){MESSAGE(closing)});
    log_recovered(&head->unreachable, "connected to the head");
    if (!head->ever_admitted)
        loop_notify_ready();
    head->ever_admitted = true;
    head->term = welcome->term;
}

static void take_refusal(struct head *head, const Pb__Refused *refused)
{
    if (refused->error != EBUSY ||
        (!head->ever_admitted && clock_monotonic() - head->created > NAME_CLASH_SECONDS))
        give_up(head, refused->text);
    else
        on_closed(head, refused->text);
}

static void learn_heads(struct head *head, const Pb__Heads *heads)
{
    for (size_t i = 0; i < heads->n_addresses; i++)
        if (!string_list_has(string_list_of(&head->addresses), heads->addresses[i]) &&
            add_dialer(head, heads->addresses[i]) == 0)
            log_info("a head of this cluster is at %s", heads->addresses[i]);
}

/* Fails if the connection has to start over. */
static int take_order(struct worker *worker, const Pb__Frame *frame)
{
    switch (frame->kind_case) {
    case PB__FRAME__KIND_HEADS:
        worker->head->has_standby = true;
        learn_heads(worker->head, frame->heads);
        break;
    case PB__FRAME__KIND_CLOSING:
        closing_begin(worker->closing, "the head has dismissed it");
        break;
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
    const struct worker_settings *settings = worker->settings;
    Pb__Hello hello = {
        MESSAGE(hello),
        .version = WIRE_VERSION,
        .probe = settings->probe,
        .enrol = settings->enrol,
        .any_name = settings->any_name,
        .head_proof = message_bytes(settings->head_proof, settings->is_of_head ? KEY_SIZE : 0),
        .info = machine_describe(worker, socket, &head->arena),
        .time = clock_wall(),
        .foreign_gpus = gpu_watch_foreign(worker->gpu_watch),
    };

    if (hello.info && attempts_list_held(worker->attempts, &hello, &head->arena) == 0)
        message_send(head->link, &hello);
    else
        link_finish(head->link, "out of memory");
    arena_reset(&head->arena);
}

static void on_connected(void *context, struct dialer *dialer, struct bufferevent *stream)
{
    static const struct link_handlers handlers = {on_frame, on_closed, on_drained};
    struct head *head = context;
    int socket = bufferevent_getfd(stream);
    struct address peer = {.any.sa_family = AF_INET};

    for (unsigned i = 0; i < head->dialer_count; i++)
        dialer_rest(head->dialers[i]);
    head->latest = dialer;
    head->link = link_create(stream, &handlers, head);
    if (!head->link) {
        try_again(head, "out of memory");
        return;
    }
    getpeername(socket, &peer.any, &(socklen_t){sizeof peer});
    address_text(&peer, head->worker->head_address);
    head->silent_seconds = 0;
    head->frames_sent = 0;
    say_hello(head, socket);
}

static void on_dial_failed(void *context, struct dialer *dialer, int code, const char *why)
{
    struct head *head = context;

    head->latest = dialer;
    for (unsigned i = 0; i < head->dialer_count; i++)
        head->failed |= (unsigned)(head->dialers[i] == dialer) << i;
    if (code == EACCES && !head->ever_admitted)
        give_up(head, "it does not have our key; `vagus key NAME` on the head prints a node's key");
    else if (head->failed != (1U << head->dialer_count) - 1)
        return;
    else if (head->worker->settings->probe)
        give_up(head, why);
    else
        complain(head, dialer, why);
}

static int add_dialer(struct head *head, const char *address)
{
    static const struct dialer_handlers handlers = {on_connected, on_dial_failed};

    if (string_list_has(string_list_of(&head->addresses), address) ||
        head->dialer_count == ENDPOINTS_MOST)
        return 0;

    struct dialer *dialer = dialer_create(head->worker, head->tls, address, &handlers, head);
    if (!dialer)
        return -1;
    string_list_add(&head->addresses, address);
    head->dialers[head->dialer_count++] = dialer;
    return 0;
}

static void on_ping(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct head *head = context;

    if (!head->link)
        return;
    if (!preparation_pauses_link(head->worker) &&
        ++head->silent_seconds >
            (head->has_standby ? MOST_SILENT_WITH_STANDBY : MOST_SILENT_SECONDS)) {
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
    *head = (struct head){.worker = worker, .created = clock_monotonic()};
    head->tls = psk_context_create(error);
    head->ping = loop_every(worker->base, 1, on_ping, head);

    bool ready = head->tls && head->ping;
    STRING_LIST_EACH (address, string_list_of(&worker->settings->heads))
        ready = ready && add_dialer(head, address) == 0;
    if (!ready) {
        head_destroy(head);
        return NULL;
    }
    resume_dialling(head, true);
    return head;
}

void head_tell(struct head *head, const void *message)
{
    if (head && head->link)
        message_send(head->link, message);
}

void head_take_leave(struct head *head)
{
    struct worker *worker = head->worker;

    if (!worker->link || worker->exit_status == EXIT_REFUSED)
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
    for (unsigned i = 0; i < head->dialer_count; i++)
        dialer_destroy(head->dialers[i]);
    pack_release(&head->addresses);
    loop_free_event(head->ping);
    SSL_CTX_free(head->tls);
    arena_release(&head->arena);
    free(head);
}
