#include "dispatcher/workers/workers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/ranks/greeting.h"
#include "control/secure/handshake.h"
#include "control/secure/psk.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/v1/v1.h"
#include "dispatcher/workers/worker.h"
#include "wire/tunnels.h"

enum { MOST_STRANGERS = 1024 };
static const double SILENT_SECONDS = 5, PING_SECONDS = 3, STALL_SECONDS = 1;

void worker_send(struct worker *worker, const void *message)
{
    if (worker)
        worker->send(worker->link, message);
}

static void leave_strangers(struct worker *worker)
{
    DL_DELETE(worker->all->strangers, worker);
    worker->all->stranger_count--;
}

/* Returns -1 once its first bytes have come. */
static int take_socket(struct worker *worker)
{
    int socket = worker->first_bytes ? event_get_fd(worker->first_bytes) : -1;

    loop_free_event(worker->first_bytes);
    worker->first_bytes = NULL;
    return socket;
}

static void worker_destroy(struct worker *worker)
{
    if (worker->link)
        DL_DELETE(worker->all->proven, worker);
    else
        leave_strangers(worker);
    if (worker->node)
        worker->node->worker = NULL;
    files_abandon(worker);
    file_close(take_socket(worker));
    handshake_cancel(worker->handshake);
    tunnels_destroy(worker->tunnels);
    link_destroy(worker->link);
    free(worker);
}

void worker_disconnect(struct node *node, enum node_presence presence, const char *why)
{
    if (!node->worker)
        return;
    if (presence != NODE_LEFT)
        log_warning("lost %s: %s", node->name, why);
    node_emit(node, &(Pb__NodeGone){MESSAGE(node_gone), .presence = presence, .why = why,
                                    .silent_seconds = node->state->now - node->worker->heard});
}

static void on_change(void *context, const struct change *change)
{
    struct node *node = change->node;

    if (node && node->worker && !node_is_connected(node))
        worker_destroy(node->worker);
    orders_hear(context, change);
}

/* ---- Frames ---- */

static void open_tunnel(struct worker *worker, const Pb__TunnelOpen *open)
{
    const struct workers_settings *settings = &worker->all->settings;
    int ends[2] = {-1, -1};

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0)
        settings->accept_client(settings->context, ends[1], open->user, worker->node);
    tunnels_add(worker->tunnels, open->tunnel, ends[0]);
}

static bool take_frame(struct worker *worker, const Pb__Frame *frame)
{
    struct node *node = worker->node;

    switch (frame->kind_case) {
    case PB__FRAME__KIND_WANT_FILES:
        files_start(worker, jobs_find_token(node->state, frame->want_files->token));
        return true;
    case PB__FRAME__KIND_DATAGRAM:
        metrics_forward(worker, frame->datagram);
        return true;
    case PB__FRAME__KIND_TUNNEL_OPEN:
        open_tunnel(worker, frame->tunnel_open);
        return true;
    case PB__FRAME__KIND_CLOSING:
        node_emit(node, frame->closing);
        return true;
    case PB__FRAME__KIND_FOREIGN_GPUS:
        node_emit(node, frame->foreign_gpus);
        return true;
    case PB__FRAME__KIND_GOODBYE:
        worker_disconnect(node, NODE_LEFT, "it has left");
        settle_all_lost(node);
        return true;
    default:
        tunnels_receive(worker->tunnels, frame);
        return reports_take(worker, frame);
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct worker *worker = context;
    struct workers *workers = worker->all;

    store_advance(workers->state);
    arena_reset(&workers->frames);
    const Pb__Frame *frame = type == FRAME_MESSAGE
                                 ? message_unpack_frame(body, &workers->frames)
                                 : v1_read_worker_frame(type, body, &workers->frames);
    if (worker->node) {
        worker->heard = workers->state->now;
        body->failed |= frame && !take_frame(worker, frame);
    } else if (frame && frame->kind_case == PB__FRAME__KIND_HELLO) {
        worker->send = type == FRAME_MESSAGE ? message_send : v1_send_to_worker;
        if (key_token_id(worker->name))
            enrol(worker, frame->hello);
        else
            admit(worker, frame->hello);
    }
}

static void on_closed(void *context, const char *why)
{
    struct worker *worker = context;

    store_advance(worker->all->state);
    if (worker->node)
        worker_disconnect(worker->node, NODE_DROPPED, why);
    else
        worker_destroy(worker);
}

static void on_drained(void *context)
{
    struct worker *worker = context;

    files_continue(worker);
    tunnels_continue(worker->tunnels);
}

const struct link_handlers WORKER_HANDLERS = {on_frame, on_closed, on_drained};

/* ---- Connecting ---- */

static void on_secured(void *context, struct bufferevent *stream, const char *name,
                       const struct error *error)
{
    struct worker *worker = context;

    worker->handshake = NULL;
    if (stream) {
        snprintf(worker->name, sizeof worker->name, "%s", name);
        worker->link = link_create(stream, &WORKER_HANDLERS, worker);
    } else {
        log_complain(&worker->all->refusals, "refused %s: %s", worker->peer, error->text);
    }
    if (!worker->link) {
        worker_destroy(worker);
        return;
    }
    worker->heard = worker->spoke = worker->all->state->now;
    leave_strangers(worker);
    DL_APPEND(worker->all->proven, worker);
}

static void set_least_read(int socket, int bytes)
{
    setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes);
}

/* Ranks that want the relay come to the same port, so that a firewall needs only the one. */
static void on_first_bytes(evutil_socket_t socket, short what, void *context)
{
    struct worker *worker = context;
    struct workers *workers = worker->all;
    struct greeting greeting;
    ssize_t size = what & EV_READ ? recv(socket, &greeting, sizeof greeting, MSG_PEEK) : 0;
    bool is_greeting = size > 0 && greeting.magic[0] == GREETING_MAGIC[0];

    if (is_greeting && size < (ssize_t)sizeof greeting && !worker->greets_slowly) {
        worker->greets_slowly = true;
        set_least_read(socket, sizeof greeting);
        loop_after(worker->first_bytes, SILENT_SECONDS);
        return;
    }
    if (is_greeting) {
        set_least_read(socket, 1);
        relay_admit(workers, take_socket(worker));
    } else if (size > 0) {
        socket_keep_queue_short(socket);
        worker->handshake =
            handshake_start(workers->base, take_socket(worker),
                            psk_accept(workers->tls, workers->settings.key), on_secured, worker);
    }
    if (!worker->handshake)
        worker_destroy(worker);
}

static void on_accepted(void *context, int socket, const struct address *peer)
{
    struct workers *workers = context;
    struct worker *worker = calloc(1, sizeof *worker);
    struct address unmapped = *peer;

    if (!worker) {
        file_close(socket);
        return;
    }
    /* Idle connections cannot keep out a worker, whose handshake is over in a moment. But all the
     * known nodes may come back at once, and must not push each other out. */
    if (workers->stranger_count >= MOST_STRANGERS + workers->state->nodes.by_index.count)
        worker_destroy(workers->strangers);

    worker->all = workers;
    address_unmap(&unmapped);
    address_host_text(&unmapped, worker->peer);
    DL_APPEND(workers->strangers, worker);
    workers->stranger_count++;
    worker->first_bytes = event_new(workers->base, socket, EV_READ, on_first_bytes, worker);
    if (worker->first_bytes) {
        loop_after(worker->first_bytes, SILENT_SECONDS);
    } else {
        file_close(socket);
        worker_destroy(worker);
    }
}

static void ping_if_quiet(struct worker *worker, double now)
{
    if (link_frames_sent(worker->link) != worker->frames_sent) {
        worker->spoke = now;
    } else if (now - worker->spoke >= PING_SECONDS) {
        worker_send(worker, &(Pb__Ping){MESSAGE(ping)});
        worker->spoke = now;
    }
    worker->frames_sent = link_frames_sent(worker->link);
}

void workers_tick(struct workers *workers)
{
    double now = workers->state->now, stall = now - workers->last_tick;

    workers->last_tick = now;
    for (struct worker *worker = workers->proven, *following; worker; worker = following) {
        following = worker->next;

        /* While we did not listen we could hear nobody, which is not the worker's silence. */
        if (stall > STALL_SECONDS || worker->paused)
            worker->heard = fmin(worker->heard + stall, now);
        if (!worker->node && now - worker->heard > 2 * SILENT_SECONDS)
            worker_destroy(worker);
        else if (worker->node && now - worker->heard > SILENT_SECONDS)
            worker_disconnect(worker->node, NODE_SILENT, "it has stopped answering");
        else if (worker->node)
            ping_if_quiet(worker, now);
    }
    metrics_tick(workers->metrics);
    heads_tick(workers);
}

/* ---- Starting and stopping ---- */

static int publish_address(struct workers *workers, int listener, struct error *error)
{
    const char *folder = workers->settings.folder;
    char path[PATH_MAX], text[ADDRESS_TEXT_SIZE], line[ADDRESS_TEXT_SIZE + 1];
    struct address own;

    if (socket_own_address(listener, &own) < 0)
        return error_system(error, "cannot tell the port that the dispatcher listens on");
    lease_set_address(workers->settings.lease, address_public_text(&own, workers->address));
    snprintf(line, sizeof line, "%s\n", address_text(&own, text));
    if (file_path(path, error, "%s/dispatcher.address", folder) < 0)
        return -1;
    return file_replace(path, line, strlen(line), 0644, error);
}

static int start_listening(struct workers *workers, struct error *error)
{
    const struct workers_settings *settings = &workers->settings;
    struct address address;

    if (!(workers->tls = psk_context_create(error)) ||
        address_resolve(settings->listen.host, settings->listen.port, AF_UNSPEC, &address, 1,
                        error) < 0)
        return -1;

    int listener = socket_listen(&address, false, error);
    if (listener < 0)
        return -1;
    workers->acceptor = acceptor_create(workers->base, listener, on_accepted, workers);
    return workers->acceptor ? publish_address(workers, listener, error) : error_no_memory(error);
}

struct workers *workers_create(struct event_base *base, struct state *state, struct store *store,
                               const struct workers_settings *settings, struct error *error)
{
    struct workers *workers = malloc(sizeof *workers);

    error_no_memory(error);
    if (!workers)
        return NULL;
    *workers = (struct workers){.settings = *settings,
                                .base = base,
                                .state = state,
                                .store = store,
                                .started = state->now,
                                .last_tick = state->now,
                                .relay.socket = -1};
    machine_id(workers->machine);
    workers->metrics = metrics_create(workers);
    if (workers->metrics && start_listening(workers, error) == 0 &&
        state_subscribe(state, on_change, workers) == 0)
        return workers;
    workers_destroy(workers);
    return NULL;
}

static void destroy_all(struct worker *list)
{
    for (struct worker *worker = list, *following; worker; worker = following) {
        following = worker->next;
        worker_destroy(worker);
    }
}

void workers_destroy(struct workers *workers)
{
    if (!workers)
        return;
    destroy_all(workers->strangers);
    destroy_all(workers->proven);
    acceptor_destroy(workers->acceptor);
    metrics_destroy(workers->metrics);
    relay_release(workers);
    pack_release(&workers->heads);
    SSL_CTX_free(workers->tls);
    array_release(&workers->unreleased);
    arena_release(&workers->frames);
    arena_release(&workers->orders);
    free(workers);
}
