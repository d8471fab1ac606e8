#include "gauges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/link.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "ganglia/stream/stream.h"

enum { MOST_BACKLOG = 16 << 20 };

/* From gmond/config/default_groups.conf. A value is drawn between the two bounds. */
static const struct gauge {
    const char *metric;
    size_t period;
    double least, most;
    bool for_each_slot;
} GAUGES[] = {
    {STREAM_HEARTBEAT, 2, 2, 2, false},
    {"node_cores", 1, 1, 1, true},
    {"node_foreign_runnable", 1, 0, 2, false},
    {"node_mem_total", 1, NODE_MEMORY_KILOBYTES, NODE_MEMORY_KILOBYTES, false},
    {"node_mem_available", 1, 0.6 * NODE_MEMORY_KILOBYTES, 0.9 * NODE_MEMORY_KILOBYTES, false},
    {"node_mem_foreign", 1, 1 << 20, 4 << 20, false},
    {"node_pressure_cpu", 2, 0, 50, false},
    {"node_pressure_io", 2, 0, 10, false},
    {"node_pressure_memory", 2, 0, 3, false},
    {"node_link_speed", 2, 1.25e9, 1.25e9, false},
    {"node_link_bytes", 2, 0, 2.5e8, false},
    {"node_link_use", 2, 0, 20, false},
};
enum { GAUGE_COUNT = sizeof GAUGES / sizeof *GAUGES };

struct gauges {
    struct fleet *fleet;
    struct acceptor *acceptor;
    struct link *link;
    bool followed[GAUGE_COUNT];
};

void gauges_report(struct gauges *gauges, const char *host, unsigned second)
{
    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        const struct gauge *gauge = &GAUGES[i];

        if (!gauges->followed[i] || second % gauge->period != 0)
            continue;
        if (link_backlog(gauges->link) > MOST_BACKLOG) {
            gauges->fleet->lapses++;
            return;
        }

        double value = round(gauge->least + drand48() * (gauge->most - gauge->least));
        struct pack *body = link_begin(gauges->link, STREAM_VALUE);
        pack_string(body, host);
        pack_string(body, gauge->metric);
        pack_double(body, gauge->for_each_slot ? value * gauges->fleet->slots : value);
        pack_double(body, 0);
        link_end(gauges->link);
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct gauges *gauges = context;

    if (type != STREAM_FOLLOW)
        return;
    memset(gauges->followed, 0, sizeof gauges->followed);
    for (uint32_t left = unpack_u32(body); left > 0 && !body->failed; left--) {
        const char *metric = unpack_string(body);

        for (size_t i = 0; i < GAUGE_COUNT; i++)
            gauges->followed[i] |= strcmp(metric, GAUGES[i].metric) == 0;
    }
}

static void on_closed(void *context, const char *why UNUSED)
{
    struct gauges *gauges = context;

    link_destroy(gauges->link);
    gauges->link = NULL;
    memset(gauges->followed, 0, sizeof gauges->followed);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    struct gauges *gauges = context;

    on_closed(gauges, "the dispatcher has connected anew");
    gauges->link = link_from_socket(gauges->fleet->base, socket, &handlers, gauges);
}

struct gauges *gauges_create(struct fleet *fleet, const char *socket_path, struct error *error)
{
    struct gauges *gauges = calloc(1, sizeof *gauges);

    error_no_memory(error);
    if (!gauges)
        return NULL;
    gauges->fleet = fleet;

    int listener = socket_listen_local(socket_path, 0600, error);
    if (listener >= 0)
        gauges->acceptor = acceptor_create(fleet->base, listener, on_accepted, gauges);
    if (gauges->acceptor)
        return gauges;
    free(gauges);
    return NULL;
}

void gauges_destroy(struct gauges *gauges)
{
    if (!gauges)
        return;
    link_destroy(gauges->link);
    acceptor_destroy(gauges->acceptor);
    free(gauges);
}
