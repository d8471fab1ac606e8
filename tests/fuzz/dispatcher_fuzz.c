/* A whole dispatcher, given frames from a client and a worker, and journal events, in any order.
 * The high byte of a frame's type says whose it is. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/frame.h"
#include "base/loop.h"
#include "dispatcher/admit.h"
#include "dispatcher/briefing.h"
#include "dispatcher/faults.h"
#include "dispatcher/reports.h"
#include "dispatcher/session.h"
#include "dispatcher/store.h"
#include "dispatcher/v1/v1.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

enum source { CLIENT, WORKER, JOURNAL, RESTART, NEW_CLIENT };
enum { MOST_FRAMES = 64 };

struct rig {
    struct dispatcher_settings settings;
    struct event_base *base;
    struct dispatcher dispatcher;
    struct node *node;
    int client, worker;
};

static void ignore_frame(void *context UNUSED, uint16_t type UNUSED, struct unpack *body UNUSED)
{
}

static void ignore_close(void *context UNUSED, const char *why UNUSED)
{
}

/* Returns the dispatcher's end. */
static int reconnect(int *ours)
{
    int ends[2];

    if (*ours >= 0)
        close(*ours);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    *ours = ends[0];
    return ends[1];
}

static void connect_client(struct rig *rig)
{
    sessions_add_remote(rig->dispatcher.sessions, reconnect(&rig->client), "user", rig->node);
}

static void disconnect_worker(struct rig *rig)
{
    briefing_abandon(rig->node);
    link_destroy(rig->node->link);
    rig->node->link = NULL;
    node_changed(rig->node);
}

static void take_worker_frame(struct rig *rig, uint16_t type, struct unpack *body)
{
    static const struct link_handlers handlers = {ignore_frame, ignore_close, NULL};
    struct arena arena = {0};
    struct pack resources = {0};
    const Pb__Frame *frame = v1_read_worker_frame(type, body, &arena);
    Pb__Frame__KindCase kind = frame ? frame->kind_case : PB__FRAME__KIND__NOT_SET;

    if (kind == PB__FRAME__KIND_HELLO) {
        struct wire_hello hello = held_hello(frame->hello, &resources);

        disconnect_worker(rig);
        if (wire_info_is_sound(frame->hello->info) && hello.clock >= 0 && hello.clock < 1e12 &&
            admit_declare(&rig->dispatcher, rig->node->name, &hello, NULL)) {
            rig->node->link = link_from_socket(rig->base, reconnect(&rig->worker), &handlers, NULL);
            rig->node->send = v1_send_to_worker;
            admit_connect(rig->node, frame->hello);
        }
    } else if (kind == PB__FRAME__KIND_GOODBYE) {
        disconnect_worker(rig);
        faults_lose_attempts(rig->node, body->left > 0);
    } else if (rig->node->link && frame && kind <= PB__FRAME__KIND_RETURNED) {
        reports_take_frame(rig->node, frame);
    } else if (rig->node->link &&
               (kind == PB__FRAME__KIND_PREPARED || kind == PB__FRAME__KIND_WANT_FILES)) {
        briefing_take_frame(rig->node, frame);
    }
    pack_release(&resources);
    arena_release(&arena);
}

static void send_client_frame(const struct rig *rig, uint16_t type, const struct unpack *body)
{
    struct pack frame = {0};

    frame_begin(&frame, type);
    pack_raw(&frame, body->next, body->left);
    frame_end(&frame, 0);
    send(rig->client, frame.data, frame.size, MSG_NOSIGNAL);
    pack_release(&frame);
}

static void add_event(struct rig *rig, uint16_t type, const struct unpack *body)
{
    struct pack *event = store_begin(rig->dispatcher.store, type, NULL);

    event->size -= sizeof(uint64_t); /* the body names the job */
    pack_raw(event, body->next, body->left);
    store_end(rig->dispatcher.store);
}

static bool start(struct rig *rig)
{
    rig->dispatcher = (struct dispatcher){.settings = &rig->settings, .base = rig->base};
    rig->node = NULL;
    if (dispatcher_start(&rig->dispatcher, NULL) < 0)
        return false;
    rig->node = nodes_find_or_add(&rig->dispatcher, "node", NULL);
    connect_client(rig);
    return true;
}

static void stop(struct rig *rig)
{
    if (rig->node)
        disconnect_worker(rig);
    dispatcher_stop(&rig->dispatcher);
}

/* Returns false once the dispatcher has refused its journal. */
static bool take(struct rig *rig, uint16_t tagged, struct unpack *body)
{
    uint16_t type = tagged & 0xff;

    switch (tagged >> 8) {
    case CLIENT:
        send_client_frame(rig, type, body);
        break;
    case WORKER:
        take_worker_frame(rig, type, body);
        break;
    case JOURNAL:
        add_event(rig, type, body);
        break;
    case RESTART:
        stop(rig);
        return start(rig);
    case NEW_CLIENT:
        connect_client(rig);
        break;
    default:
        break;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/vagus-fuzz-XXXXXX";
    struct rig rig = {.settings = {.folder = mkdtemp(folder),
                                   .listen = {"127.0.0.1", 0},
                                   .output_quota = 1 << 20,
                                   .keep_seconds = 1e9},
                      .base = loop_create(NULL),
                      .client = -1,
                      .worker = -1};
    struct unpack input = unpack_from(data, size), body;
    uint16_t type;

    string_list_add(&rig.settings.submit_hosts, "node");
    if (!rig.settings.folder || !start(&rig))
        abort();
    for (int i = 0; i < MOST_FRAMES && next_frame(&input, &type, &body); i++) {
        if (!take(&rig, type, &body))
            break;
        event_base_loop(rig.base, EVLOOP_NONBLOCK);
    }
    stop(&rig);
    close(rig.client);
    if (rig.worker >= 0)
        close(rig.worker);
    event_base_free(rig.base);
    pack_release(&rig.settings.submit_hosts);
    folder_remove(folder, NULL);
    return 0;
}
