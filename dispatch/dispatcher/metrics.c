#include "dispatcher/metrics.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/link.h"
#include "ganglia/datagram/datagram.h"
#include "ganglia/stream/stream.h"
#include "ganglia/stream/subscriber.h"

static const double FRESH_SECONDS = 8, UNHEARD_SECONDS = 3;
enum { MOST_FOLLOWED = 256, PUBLISHED_SECONDS = 24 * 3600 };

/* Each is a double in struct node, and is 0 while unknown unless it says otherwise. */
static const struct {
    const char *metric;
    size_t offset;
    double scale, unknown;
} FIELDS[] = {
    {"node_cores", offsetof(struct node, load.usable_cores), 1, 0},
    {"node_foreign_runnable", offsetof(struct node, load.foreign_runnable), 1, 0},
    {"node_mem_total", offsetof(struct node, load.memory_total), 1024, 0},
    {"node_mem_available", offsetof(struct node, load.memory_available), 1024, NAN},
    {"node_mem_foreign", offsetof(struct node, foreign_memory), 1024, 0},
    {"node_pressure_memory", offsetof(struct node, load.memory_pressure), 1, 0},
    {"node_link_speed", offsetof(struct node, load.link_speed), 1, 0},
    {"node_link_bytes", offsetof(struct node, load.link_bytes), 1, 0},
    {"node_link_use", offsetof(struct node, link_use), 1, NAN},
};
enum { FIELD_COUNT = sizeof FIELDS / sizeof *FIELDS };

struct metrics {
    struct dispatcher *dispatcher;
    struct subscriber *subscriber;
    struct pack required; /* a string_list of what jobs have named, and it follows */
    bool full;            /* so that others may have been left out */
    bool outdated;
    double unconnected; /* when gmetad was last seen to be away */
    struct datagram_storage storage;
};

static bool is_required(const struct metrics *metrics, const char *metric)
{
    return string_list_has(string_list_of(&metrics->required), metric);
}

static void set_field(struct node *node, const char *metric, double value, double time)
{
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        double *field = (double *)((char *)node + FIELDS[i].offset);

        if (strcmp(metric, FIELDS[i].metric) != 0)
            continue;
        *field = value >= 0 && value < 1e15 ? value * FIELDS[i].scale : FIELDS[i].unknown;
        if (field == &node->load.foreign_runnable)
            node->load.foreign_new = load_note(&node->load_history, *field, time);
    }
}

static void on_value(void *context, const char *host, const char *metric, double value, double age)
{
    struct metrics *metrics = context;
    struct node *node = nodes_find(metrics->dispatcher, host);
    double now = clock_monotonic();

    if (!node || !(age >= 0))
        return;
    if (!isnan(value) || strcmp(metric, STREAM_HEARTBEAT) == 0)
        node->measured = fmax(node->measured, now - age);
    node->load.fresh = node->measured > 0 && now - node->measured < FRESH_SECONDS;
    set_field(node, metric, value, now);
    if (is_required(metrics, metric))
        node_set_reading(node, metric, value);
    node_changed(node);
}

static void gather_required(struct metrics *metrics, size_t most)
{
    size_t count = 0;

    pack_reset(&metrics->required);
    for (const struct job *job = metrics->dispatcher->jobs.unfinished; job; job = job->next) {
        for (size_t i = 0; i < job->needs.requirement_count && count < most; i++) {
            if (!is_required(metrics, job->needs.requirements[i].metric)) {
                string_list_add(&metrics->required, job->needs.requirements[i].metric);
                count++;
            }
        }
    }
    metrics->full = count == most;
    NODES_EACH (node, metrics->dispatcher)
        for (struct reading *reading = node->readings; reading; reading = reading->hh.next)
            if (!is_required(metrics, reading->name))
                reading->value = NAN;
}

static bool is_field(const char *metric)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (strcmp(metric, FIELDS[i].metric) == 0)
            return true;
    return false;
}

static void subscribe(struct metrics *metrics)
{
    const char *names[MOST_FOLLOWED] = {STREAM_HEARTBEAT};
    size_t count = 1;

    for (size_t i = 0; i < FIELD_COUNT; i++)
        names[count++] = FIELDS[i].metric;
    gather_required(metrics, MOST_FOLLOWED - count);
    STRING_LIST_EACH (name, string_list_of(&metrics->required))
        if (!is_field(name))
            names[count++] = name;
    metrics->outdated = subscriber_follow(metrics->subscriber, names, count) < 0;
}

void metrics_note_job(const struct job *job)
{
    struct metrics *metrics = job->dispatcher->metrics;

    for (size_t i = 0; i < job->needs.requirement_count; i++)
        metrics->outdated |= !is_required(metrics, job->needs.requirements[i].metric);
}

void metrics_note_job_ended(const struct job *job)
{
    struct metrics *metrics = job->dispatcher->metrics;

    metrics->outdated |= metrics->full && job->needs.requirement_count > 0;
}

void metrics_note_node(const struct node *node)
{
    node->dispatcher->metrics->outdated |= !node->load.fresh;
}

static bool is_connected(const struct metrics *metrics)
{
    return metrics->subscriber && subscriber_is_connected(metrics->subscriber);
}

void metrics_forward(const struct node *node, const Pb__Datagram *message)
{
    struct metrics *metrics = node->dispatcher->metrics;
    struct datagram datagram;
    size_t size = message->data.len;
    const uint8_t *bytes = message->data.data;

    if (!is_connected(metrics) || datagram_decode(bytes, size, &datagram, &metrics->storage) < 0)
        return;

    const char *colon = strrchr(datagram.host, ':');
    if (!datagram.spoofed || strcmp(colon ? colon + 1 : datagram.host, node->name) == 0)
        subscriber_forward(metrics->subscriber, node->peer, bytes, size);
}

static void send_datagram(struct metrics *metrics, const struct node *node,
                          const struct datagram *datagram)
{
    struct pack bytes = {0};

    datagram_encode(datagram, &bytes);
    if (!bytes.failed)
        subscriber_forward(metrics->subscriber, node->peer, bytes.data, bytes.size);
    pack_release(&bytes);
}

static int publish_one(struct metrics *metrics, json_t *entry, struct error *error)
{
    struct extra extras[] = {{"GROUP", ""}, {"TITLE", ""}};
    const char *host, *name, *units = "";
    char spoof[2 * NODE_NAME_SIZE];
    double value;

    if (json_unpack(entry, "{s:s, s:s, s:F, s?s, s?s, s?s}", "host", &host, "name", &name, "value",
                    &value, "units", &units, "group", &extras[0].value, "title",
                    &extras[1].value) < 0 ||
        strncmp(name, "net_", strlen("net_")) != 0)
        return error_set(error, EINVAL, "a metric needs a host, a value, and a name from net_");

    const struct node *node = nodes_find(metrics->dispatcher, host);
    if (!node || !node->link)
        return error_set(error, ENOENT, "no node %s is connected", host);
    snprintf(spoof, sizeof spoof, "%s:%s", node->name, node->name);

    struct datagram datagram = {DATAGRAM_METADATA, spoof, name, .spoofed = true,
                                .metadata = {.name = name,
                                             .units = units,
                                             .type = METRIC_DOUBLE,
                                             .slope = SLOPE_BOTH,
                                             .tmax = PUBLISHED_SECONDS,
                                             .extra_count = sizeof extras / sizeof *extras,
                                             .extras = extras}};
    send_datagram(metrics, node, &datagram);
    datagram.kind = DATAGRAM_VALUE;
    datagram.value = (struct value){.kind = VALUE_DOUBLE, .format = "%g", .number = value};
    send_datagram(metrics, node, &datagram);
    return 0;
}

int metrics_publish(struct metrics *metrics, const json_t *list, struct error *error)
{
    if (!is_connected(metrics))
        return error_set(error, ENOTCONN, "the dispatcher has no connection to gmetad");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (publish_one(metrics, json_array_get(list, i), error) < 0)
            return -1;
    return 0;
}

void metrics_tick(struct metrics *metrics, double now)
{
    if (!metrics->subscriber)
        return;
    if (!is_connected(metrics))
        metrics->unconnected = now;
    if (metrics->outdated)
        subscribe(metrics);
    NODES_EACH (node, metrics->dispatcher) {
        if (node->load.fresh && now - node->measured > FRESH_SECONDS) {
            node->load.fresh = false;
            node_changed(node);
        }
        if (node->link && !node->load.fresh && !node->tunnelled &&
            now - fmax(node->connected, metrics->unconnected) > UNHEARD_SECONDS) {
            node->tunnelled = true;
            node->send(node->link, &(Pb__Forward){MESSAGE(forward)});
        }
    }
}

struct metrics *metrics_create(struct dispatcher *dispatcher)
{
    struct metrics *metrics = calloc(1, sizeof *metrics);

    if (!metrics)
        return NULL;
    metrics->dispatcher = dispatcher;
    if (!dispatcher->settings->stream_socket)
        return metrics;
    metrics->subscriber = subscriber_create(
        dispatcher->base,
        &(struct subscriber_settings){.socket_path = dispatcher->settings->stream_socket,
                                      .cluster = dispatcher->settings->cluster,
                                      .received = on_value,
                                      .context = metrics});
    if (!metrics->subscriber) {
        free(metrics);
        return NULL;
    }
    subscribe(metrics);
    return metrics;
}

void metrics_destroy(struct metrics *metrics)
{
    if (!metrics)
        return;
    subscriber_destroy(metrics->subscriber);
    pack_release(&metrics->required);
    free(metrics);
}
