#include "dispatcher/workers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/secure/handshake.h"
#include "dispatcher/admit.h"
#include "dispatcher/briefing.h"
#include "dispatcher/events.h"
#include "dispatcher/faults.h"
#include "dispatcher/metrics.h"
#include "dispatcher/reports.h"
#include "dispatcher/session.h"
#include "dispatcher/v1/v1.h"
#include "wire/tunnels.h"

enum { MOST_STRANGERS = 1024 };
static const double SILENT_SECONDS = 5, PING_SECONDS = 3;

/* A connection, which is a node's once it has been admitted. */
struct caller {
    struct workers *workers;
    char peer[ADDRESS_TEXT_SIZE];
    struct handshake *handshake;
    struct link *link;
    message_sender *send;
    char name[NODE_NAME_SIZE]; /* as its key proves */
    double secured;
    struct node *node;
    struct tunnels *tunnels;
    struct caller *prev, *next;
};

struct workers {
    struct dispatcher *dispatcher;
    SSL_CTX *tls;
    struct acceptor *acceptor;
    struct caller *strangers, *proven; /* before and after the handshake, oldest first */
    size_t stranger_count;
    double pinged;
    struct arena arena;
    struct complaint refusals;
};

static void leave_strangers(struct caller *caller)
{
    DL_DELETE(caller->workers->strangers, caller);
    caller->workers->stranger_count--;
}

static void caller_destroy(struct caller *caller)
{
    if (caller->link)
        DL_DELETE(caller->workers->proven, caller);
    else
        leave_strangers(caller);
    if (caller->node) {
        briefing_abandon(caller->node);
        caller->node->caller = NULL;
        caller->node->link = NULL;
    }
    handshake_cancel(caller->handshake);
    tunnels_destroy(caller->tunnels);
    link_destroy(caller->link);
    free(caller);
}

void workers_disconnect(struct node *node, int absence, const char *why)
{
    if (!node->caller)
        return;
    if (absence != NODE_LEFT)
        log_warning("lost %s: %s", node->name, why);
    node->absence = absence;
    snprintf(node->why_absent, sizeof node->why_absent, "%s", why);
    caller_destroy(node->caller);
    node_changed(node);
}

static void on_closed(void *context, const char *why)
{
    struct caller *caller = context;

    if (caller->node)
        workers_disconnect(caller->node, NODE_DROPPED, why);
    else
        caller_destroy(caller);
}

static void send_welcome(struct caller *caller)
{
    const struct dispatcher_settings *settings = caller->workers->dispatcher->settings;

    caller->send(caller->link, &(Pb__Welcome){MESSAGE(welcome), .cluster = settings->cluster,
                                              .metrics_channel = settings->metrics_channel});
}

static void refuse(struct caller *caller, bool passing, const char *why)
{
    caller->send(caller->link,
                 &(Pb__Refused){MESSAGE(refused), .error = passing ? EBUSY : EACCES, .text = why});
    link_finish(caller->link, why);
    log_complain(&caller->workers->refusals, "refused %s at %s: %s", caller->name, caller->peer,
                 why);
}

static void take_hello(struct caller *caller, const Pb__Hello *message, struct pack *resources)
{
    struct dispatcher *dispatcher = caller->workers->dispatcher;
    struct wire_hello hello = held_hello(message, resources);
    struct error error;

    if (admit_check(dispatcher, caller->name, &hello, &error) < 0) {
        refuse(caller, errno == EBUSY, error.text);
        return;
    }
    if (hello.probe) {
        send_welcome(caller);
        link_finish(caller->link, "probed");
        return;
    }

    struct node *node = admit_declare(dispatcher, caller->name, &hello, &error);
    caller->tunnels = node ? tunnels_create(dispatcher->base, caller->link, caller->send) : NULL;
    if (!caller->tunnels) {
        refuse(caller, node != NULL, node ? "the head is out of memory" : error.text);
        return;
    }
    caller->node = node;
    node->caller = caller;
    node->link = caller->link;
    node->send = caller->send;
    memcpy(node->peer, caller->peer, sizeof node->peer);
    send_welcome(caller);
    admit_connect(node, message);
}

static void take_goodbye(struct node *node)
{
    workers_disconnect(node, NODE_LEFT, "it has left");
    faults_lose_attempts(node, false);
    event_node(node);
}

static void open_tunnel(struct caller *caller, const Pb__TunnelOpen *message)
{
    uint32_t id = message->tunnel;
    const char *user = message->user;
    int ends[2] = {-1, -1};

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0)
        sessions_add_remote(caller->workers->dispatcher->sessions, ends[1], user, caller->node);
    tunnels_add(caller->tunnels, id, ends[0]);
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct caller *caller = context;
    struct node *node = caller->node;
    struct arena *arena = &caller->workers->arena;

    arena_reset(arena);
    if (!caller->send)
        caller->send = type == FRAME_MESSAGE ? message_send : v1_send_to_worker;

    const Pb__Frame *frame = type == FRAME_MESSAGE ? message_unpack_frame(body, arena)
                                                   : v1_read_worker_frame(type, body, arena);
    if (!frame)
        return;
    if (!node) {
        struct pack resources = {0};

        if (frame->kind_case != PB__FRAME__KIND_HELLO)
            return;
        if (wire_info_is_sound(frame->hello->info) && frame->hello->time >= 0 &&
            frame->hello->time < 1e12)
            take_hello(caller, frame->hello, &resources);
        else
            body->failed = true;
        pack_release(&resources);
        return;
    }
    node->heard = clock_monotonic();
    switch (frame->kind_case) {
    case PB__FRAME__KIND_STARTED:
    case PB__FRAME__KIND_RETURNED:
    case PB__FRAME__KIND_FINISHED:
    case PB__FRAME__KIND_PRINTED:
        body->failed |= reports_take_frame(node, frame) < 0;
        break;
    case PB__FRAME__KIND_PREPARED:
    case PB__FRAME__KIND_WANT_FILES:
        briefing_take_frame(node, frame);
        break;
    case PB__FRAME__KIND_DATAGRAM:
        metrics_forward(node, frame->datagram);
        break;
    case PB__FRAME__KIND_TUNNEL_OPEN:
        open_tunnel(caller, frame->tunnel_open);
        break;
    case PB__FRAME__KIND_GOODBYE:
        take_goodbye(node);
        break;
    default:
        tunnels_receive(caller->tunnels, frame);
    }
}

static void on_drained(void *context)
{
    struct caller *caller = context;

    if (caller->node)
        briefing_continue(caller->node);
}

static void on_secured(void *context, struct bufferevent *stream, const char *name,
                       const struct error *error)
{
    static const struct link_handlers handlers = {on_frame, on_closed, on_drained};
    struct caller *caller = context;

    caller->handshake = NULL;
    if (stream) {
        snprintf(caller->name, sizeof caller->name, "%s", name);
        caller->link = link_create(stream, &handlers, caller);
    } else {
        log_complain(&caller->workers->refusals, "refused %s: %s", caller->peer, error->text);
    }
    if (!caller->link) {
        caller_destroy(caller);
        return;
    }
    caller->secured = clock_monotonic();
    leave_strangers(caller);
    DL_APPEND(caller->workers->proven, caller);
}

static void on_accepted(void *context, int socket, const struct address *peer)
{
    struct workers *workers = context;
    struct caller *caller = calloc(1, sizeof *caller);
    struct address unmapped = *peer;

    if (!caller) {
        file_close(socket);
        return;
    }
    /* Idle connections cannot keep out a worker, whose handshake is over in a moment. */
    if (workers->stranger_count == MOST_STRANGERS)
        caller_destroy(workers->strangers);
    caller->workers = workers;
    address_unmap(&unmapped);
    address_host_text(&unmapped, caller->peer);
    DL_APPEND(workers->strangers, caller);
    workers->stranger_count++;
    caller->handshake =
        handshake_start(workers->dispatcher->base, socket,
                        psk_accept(workers->tls, &workers->dispatcher->key), on_secured, caller);
    if (!caller->handshake)
        caller_destroy(caller);
}

void workers_tick(struct workers *workers, double now)
{
    bool ping = now - workers->pinged >= PING_SECONDS;

    if (ping)
        workers->pinged = now;
    for (struct caller *caller = workers->proven, *following; caller; caller = following) {
        following = caller->next;
        if (!caller->node && now - caller->secured > 2 * SILENT_SECONDS)
            caller_destroy(caller);
        else if (caller->node && now - caller->node->heard > SILENT_SECONDS)
            workers_disconnect(caller->node, NODE_SILENT, "it has stopped answering");
        else if (caller->node && ping)
            caller->send(caller->link, &(Pb__Ping){MESSAGE(ping)});
    }
}

static int publish_address(const char *folder, int listener, struct error *error)
{
    char path[PATH_MAX], text[ADDRESS_TEXT_SIZE], line[ADDRESS_TEXT_SIZE + 1];
    struct address own;

    if (socket_own_address(listener, &own) < 0)
        return error_system(error, "cannot tell the port that the dispatcher listens on");
    snprintf(line, sizeof line, "%s\n", address_text(&own, text));
    if (file_path(path, error, "%s/dispatcher.address", folder) < 0)
        return -1;
    return file_replace(path, line, strlen(line), 0644, error);
}

static int start_listening(struct workers *workers, struct error *error)
{
    const struct dispatcher_settings *settings = workers->dispatcher->settings;
    struct address address;

    if (address_resolve(settings->listen.host, settings->listen.port, AF_UNSPEC, &address, 1,
                        error) < 0)
        return -1;

    int listener = socket_listen(&address, false, error);
    if (listener < 0)
        return -1;
    workers->acceptor = acceptor_create(workers->dispatcher->base, listener, on_accepted, workers);
    return workers->acceptor ? publish_address(settings->folder, listener, error)
                             : error_no_memory(error);
}

struct workers *workers_create(struct dispatcher *dispatcher, struct error *error)
{
    struct workers *workers = calloc(1, sizeof *workers);

    if (!workers) {
        error_no_memory(error);
        return NULL;
    }
    workers->dispatcher = dispatcher;
    workers->tls = psk_context_create(error);
    if (workers->tls && start_listening(workers, error) == 0)
        return workers;
    workers_destroy(workers);
    return NULL;
}

static void destroy_all(struct caller *callers)
{
    for (struct caller *caller = callers, *following; caller; caller = following) {
        following = caller->next;
        caller_destroy(caller);
    }
}

void workers_destroy(struct workers *workers)
{
    if (!workers)
        return;
    destroy_all(workers->strangers);
    destroy_all(workers->proven);
    acceptor_destroy(workers->acceptor);
    SSL_CTX_free(workers->tls);
    arena_release(&workers->arena);
    free(workers);
}
