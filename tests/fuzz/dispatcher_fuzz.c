/* A whole dispatcher, given frames from a client and a worker, and journal events, in any order.
 * The high byte of a frame's type says whose it is. The low byte is a type of version 1, or
 * OF_SCHEMA for a message of vagus.proto. */
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/frame.h"
#include "base/loop.h"
#include "dispatcher/dispatcher.h"
#include "dispatcher/store/records.h"
#include "dispatcher/v1/v1.h"
#include "dispatcher/workers/worker.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

enum source { CLIENT, WORKER, JOURNAL, RESTART, NEW_CLIENT, NEW_WORKER };
enum { MOST_FRAMES = 64, OF_SCHEMA = 0xff };

struct rig {
    struct dispatcher_settings settings;
    struct event_base *base;
    struct dispatcher dispatcher;
    int client, worker;
    struct pack events; /* added to the journal at the next restart */
};

/* Returns the dispatcher's end. */
static int reconnect(int *ours)
{
    int ends[2];

    file_close(*ours);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    *ours = ends[0];
    return ends[1];
}

static void connect_client(struct rig *rig)
{
    struct node *node = nodes_find_or_add(rig->dispatcher.state, "node", NULL);

    clients_add_remote(rig->dispatcher.clients, reconnect(&rig->client), "user", node);
}

/* As if it had proven its key. */
static void connect_worker(struct rig *rig)
{
    struct workers *workers = rig->dispatcher.workers;
    struct worker *worker = malloc(sizeof *worker);

    if (!workers || !worker)
        abort();
    *worker = (struct worker){.all = workers, .name = "node", .heard = workers->state->now};
    worker->link = link_from_socket(rig->base, reconnect(&rig->worker), &WORKER_HANDLERS, worker);
    DL_APPEND(workers->proven, worker);
}

static void send_frame(int socket, uint16_t type, const struct unpack *body)
{
    struct pack frame = {0};

    frame_begin(&frame, type == OF_SCHEMA ? FRAME_MESSAGE : type);
    pack_raw(&frame, body->next, body->left);
    frame_end(&frame, 0);
    send(socket, frame.data, frame.size, MSG_NOSIGNAL);
    pack_release(&frame);
}

static int keep_event(void *events, const Pb__Event *event)
{
    if (event)
        records_add(events, event);
    return 0;
}

static void add_event(struct rig *rig, uint16_t type, struct unpack *body)
{
    struct arena arena = {0};

    if (type == OF_SCHEMA)
        keep_event(&rig->events,
                   message_unpack(&pb__event__descriptor, body->next, body->left, &arena));
    else
        v1_read_event(type, body, &arena, keep_event, &rig->events);
    arena_release(&arena);
}

static void start(struct rig *rig)
{
    rig->dispatcher = (struct dispatcher){0};
    if (dispatcher_start(&rig->dispatcher, rig->base, &rig->settings, NULL) < 0)
        abort();
    connect_client(rig);
    connect_worker(rig);
}

static void restart(struct rig *rig)
{
    dispatcher_stop(&rig->dispatcher);

    struct journal *journal = records_open(rig->settings.folder, NULL);
    if (!journal || records_append(journal, &rig->events, NULL) < 0)
        abort();
    journal_close(journal);
    pack_reset(&rig->events);
    start(rig);
}

static void take(struct rig *rig, uint16_t tagged, struct unpack *body)
{
    uint16_t type = tagged & 0xff;

    switch (tagged >> 8) {
    case CLIENT:
        send_frame(rig->client, type, body);
        break;
    case WORKER:
        send_frame(rig->worker, type, body);
        break;
    case JOURNAL:
        add_event(rig, type, body);
        break;
    case RESTART:
        restart(rig);
        break;
    case NEW_CLIENT:
        connect_client(rig);
        break;
    case NEW_WORKER:
        connect_worker(rig);
        break;
    default:
        break;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/vagus-fuzz-XXXXXX";
    struct rig rig = {.settings = {.folder = mkdtemp(folder),
                                   .listen = {"127.0.0.1", 0},
                                   .output_quota = 1 << 20,
                                   .keep_seconds = 1e9,
                                   .keep_output_seconds = 1e9,
                                   .half_life = 3600},
                      .base = loop_create(NULL),
                      .client = -1,
                      .worker = -1};
    struct unpack input = unpack_from(data, size), body;
    uint16_t type;

    string_list_add(&rig.settings.submit_hosts, "node");
    if (!rig.settings.folder)
        abort();
    start(&rig);
    for (int i = 0; i < MOST_FRAMES && next_frame(&input, &type, &body); i++) {
        take(&rig, type, &body);
        event_base_loop(rig.base, EVLOOP_NONBLOCK);
    }
    dispatcher_stop(&rig.dispatcher);
    close(rig.client);
    close(rig.worker);
    loop_destroy(rig.base);
    pack_release(&rig.events);
    pack_release(&rig.settings.submit_hosts);
    folder_remove(folder, NULL);
    return 0;
}
