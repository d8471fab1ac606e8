#include "worker/forwarder.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/loop.h"
#include "ganglia/datagram/datagram.h"

enum { MOST_METRICS = 4096, MOST_IN_ONE_TURN = 64 };

struct metric {
    struct pack latest[2]; /* by datagram_kind: its metadata, and its value */
    UT_hash_handle hh;
    char name[];
};

struct forwarder {
    struct worker *worker;
    struct event *readable;
    struct metric *metrics;
    bool forwarding;
    struct datagram_storage storage;
};

static void forward(struct forwarder *forwarder, const void *bytes, size_t size)
{
    message_send(forwarder->worker->link,
                 &(Pb__Datagram){MESSAGE(datagram), .data = message_bytes(bytes, size)});
}

static struct metric *metric_named(struct forwarder *forwarder, const char *name)
{
    struct metric *metric;

    HASH_FIND_STR(forwarder->metrics, name, metric);
    if (metric || HASH_COUNT(forwarder->metrics) == MOST_METRICS)
        return metric;
    metric = calloc(1, sizeof *metric + strlen(name) + 1);
    if (!metric)
        return NULL;
    memcpy(metric->name, name, strlen(name) + 1);
    HASH_ADD_STR(forwarder->metrics, name, metric);
    if (!HASH_ADD_FAILED(metric))
        return metric;
    free(metric);
    return NULL;
}

static void take_datagram(struct forwarder *forwarder, const void *bytes, size_t size)
{
    struct datagram datagram;

    if (datagram_decode(bytes, size, &datagram, &forwarder->storage) < 0 ||
        datagram.kind == DATAGRAM_REQUEST)
        return;

    struct metric *metric = metric_named(forwarder, datagram.name);
    if (metric) {
        pack_reset(&metric->latest[datagram.kind]);
        pack_raw(&metric->latest[datagram.kind], bytes, size);
    }
    /* Like any datagram it may be dropped, here when the link is far behind. */
    if (forwarder->forwarding && link_backlog(forwarder->worker->link) < 4 * WIRE_BACKLOG)
        forward(forwarder, bytes, size);
}

static void on_readable(evutil_socket_t socket, short what UNUSED, void *forwarder)
{
    uint8_t bytes[DATAGRAM_MOST_BYTES];
    ssize_t size;

    for (int i = 0;
         i < MOST_IN_ONE_TURN && (size = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT)) >= 0; i++)
        take_datagram(forwarder, bytes, (size_t)size);
}

void forwarder_start(struct forwarder *forwarder)
{
    if (!forwarder)
        return;
    forwarder->forwarding = true;
    for (const struct metric *metric = forwarder->metrics; metric; metric = metric->hh.next)
        for (int kind = DATAGRAM_METADATA; kind <= DATAGRAM_VALUE; kind++)
            if (metric->latest[kind].size > 0)
                forward(forwarder, metric->latest[kind].data, metric->latest[kind].size);
}

void forwarder_stop(struct forwarder *forwarder)
{
    if (forwarder)
        forwarder->forwarding = false;
}

struct forwarder *forwarder_create(struct worker *worker)
{
    struct forwarder *forwarder = calloc(1, sizeof *forwarder);

    if (!forwarder)
        return NULL;
    forwarder->worker = worker;
    forwarder->readable = event_new(worker->base, worker->settings->datagram_socket,
                                    EV_READ | EV_PERSIST, on_readable, forwarder);
    if (!forwarder->readable || event_add(forwarder->readable, NULL) < 0) {
        forwarder_destroy(forwarder);
        return NULL;
    }
    return forwarder;
}

void forwarder_destroy(struct forwarder *forwarder)
{
    if (!forwarder)
        return;

    struct metric *metric = forwarder->metrics;
    HASH_CLEAR(hh, forwarder->metrics);
    for (struct metric *following; metric; metric = following) {
        following = metric->hh.next;
        pack_release(&metric->latest[DATAGRAM_METADATA]);
        pack_release(&metric->latest[DATAGRAM_VALUE]);
        free(metric);
    }
    loop_free_event(forwarder->readable);
    file_close(forwarder->worker->settings->datagram_socket);
    free(forwarder);
}
