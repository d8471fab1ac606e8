#include "node.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "attempts.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "control/secure/handshake.h"
#include "gauges.h"
#include "wire/wire.h"

enum { SILENT_SECONDS = 10 };
static const double FIRST_PAUSE = 0.05, LONGEST_PAUSE = 1;

struct node {
    struct fleet *fleet;
    struct key key;
    uint64_t instance;
    struct attempts attempts;

    struct handshake *handshake;
    struct link *link; /* the attempts' too, once it is admitted */
    struct event *redial, *tick;
    double pause;
    unsigned seconds, silent_seconds;
    uint64_t frames_sent; /* by the last tick */
};

static void try_again(struct node *node)
{
    loop_after(node->redial, node->pause * (1 + drand48()) / 2);
    node->pause = fmin(2 * node->pause, LONGEST_PAUSE);
}

static void on_closed(void *context, const char *why UNUSED)
{
    struct node *node = context;

    if (node->attempts.link) {
        node->fleet->connected--;
        node->fleet->lapses++;
    }
    attempts_disconnect(&node->attempts);
    link_destroy(node->link);
    node->link = NULL;
    try_again(node);
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct node *node = context;

    arena_reset(&node->fleet->arena);
    node->silent_seconds = 0;

    const Pb__Frame *frame =
        type == FRAME_MESSAGE ? message_unpack_frame(body, &node->fleet->arena) : NULL;
    if (!frame)
        return;
    if (frame->kind_case == PB__FRAME__KIND_REFUSED) {
        log_warning("%s is refused: %s", node->key.node, frame->refused->text);
        on_closed(node, frame->refused->text);
    } else if (node->attempts.link) {
        body->failed = attempts_take_order(&node->attempts, frame) < 0;
    } else if (frame->kind_case == PB__FRAME__KIND_WELCOME) {
        node->attempts.link = node->link;
        node->pause = FIRST_PAUSE;
        node->fleet->connected++;
    }
}

static int send_hello(struct node *node)
{
    const char *resources[] = {"gpu=1"};
    Pb__NodeInfo info = {MESSAGE(node_info),
                         .instance = node->instance,
                         .slots = node->fleet->slots,
                         .cores = node->fleet->slots,
                         .memory = NODE_MEMORY_KILOBYTES * 1024ULL,
                         .runs_root = true,
                         .address = "127.0.0.1",
                         .network = "127.0.0.0/8",
                         .machine = node->key.node,
                         .n_resources = 1,
                         .resources = resources};
    Pb__Hello hello = {MESSAGE(hello), .version = WIRE_VERSION, .info = &info,
                       .time = clock_wall()};

    arena_reset(&node->fleet->arena);
    if (attempts_list_held(&node->attempts, &hello) < 0)
        return -1;
    message_send(node->link, &hello);
    return 0;
}

static void on_secured(void *context, struct bufferevent *stream, const char *name UNUSED,
                       const struct error *error UNUSED)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    struct node *node = context;

    node->handshake = NULL;
    node->silent_seconds = 0;
    node->link = stream ? link_create(stream, &handlers, node) : NULL;
    if (!node->link || send_hello(node) < 0)
        on_closed(node, "no connection");
}

static void on_redial(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct node *node = context;
    struct fleet *fleet = node->fleet;
    int socket = socket_connect(&fleet->head, NULL);

    if (socket >= 0)
        node->handshake = handshake_start(fleet->base, socket, psk_dial(fleet->tls, &node->key),
                                          on_secured, node);
    if (!node->handshake)
        try_again(node);
}

static void on_tick(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct node *node = context;

    loop_after(node->tick, 1);
    gauges_report(node->fleet->gauges, node->key.node, node->seconds++);
    if (!node->link)
        return;
    if (++node->silent_seconds > SILENT_SECONDS) {
        on_closed(node, "it has gone silent");
        return;
    }
    if (link_frames_sent(node->link) == node->frames_sent)
        message_send(node->link, &(Pb__Ping){MESSAGE(ping)});
    node->frames_sent = link_frames_sent(node->link);
}

struct node *node_create(struct fleet *fleet, unsigned number, double delay, struct error *error)
{
    struct node *node = malloc(sizeof *node);
    char name[NODE_NAME_SIZE];

    error_no_memory(error);
    if (!node)
        return NULL;
    *node = (struct node){.fleet = fleet,
                          .instance = wire_random_id(),
                          .attempts.fleet = fleet,
                          .redial = evtimer_new(fleet->base, on_redial, node),
                          .tick = evtimer_new(fleet->base, on_tick, node),
                          .pause = FIRST_PAUSE,
                          .seconds = number};
    snprintf(name, sizeof name, "node%05u.cluster.example", number);
    if (!node->redial || !node->tick || key_for_node(&fleet->key, name, &node->key, error) < 0) {
        node_destroy(node);
        return NULL;
    }
    loop_after(node->redial, delay);
    loop_after(node->tick, drand48());
    return node;
}

void node_destroy(struct node *node)
{
    if (!node)
        return;
    attempts_release(&node->attempts);
    handshake_cancel(node->handshake);
    link_destroy(node->link);
    loop_free_event(node->redial);
    loop_free_event(node->tick);
    free(node);
}
