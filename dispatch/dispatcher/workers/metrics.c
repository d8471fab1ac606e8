/* Without metrics a node counts by its capacity. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "dispatcher/workers/drains.h"
#include "dispatcher/workers/worker.h"
#include "ganglia/datagram/datagram.h"
#include "ganglia/stream/stream.h"
#include "ganglia/stream/subscriber.h"

enum { MOST_FOLLOWED = 4096, MOST_OF_USER = 246, PUBLISHED_SECONDS = 24 * 3600 };
static const double UNHEARD_SECONDS = 3;

/* A node that has left for good is dropped from gmetad once it has been silent this long, which is
 * before it would show as down. One whose gmond goes on for a minute stays. */
enum { DEPARTED_SILENCE_SECONDS = 4, DEPARTED_PATIENCE_SECONDS = 60 };

struct departure {
    const struct node *node;
    double time;
};

struct metrics {
    struct workers *workers;
    struct subscriber *subscriber;
    uint64_t changes; /* to the state's metrics, that it has followed */
    uint64_t subscriptions;
    bool outdated;
    double unconnected; /* when gmetad was last seen to be away */
    struct drains drains;
    bool drains_are_tended; /* since the alerts or the nodes last changed */
    ARRAY(struct departure) departures;
    struct datagram_storage storage;
};

static void on_value(void *context, const char *host, const char *metric, double value, double age)
{
    struct state *state = ((struct metrics *)context)->workers->state;
    struct node *node = nodes_find(state, host);

    if (!node || !(age >= 0))
        return;
    if (isnan(value) && strcmp(metric, STREAM_HEARTBEAT) == 0)
        value = 0; /* a sign of life all the same */
    store_advance(state);
    node_emit(node,
              &(Pb__Measured){MESSAGE(measured), .metric = metric, .value = value, .age = age});
}

static bool is_among(const char *const *names, size_t count, const char *name)
{
    while (count > 0 && strcmp(names[count - 1], name) != 0)
        count--;
    return count > 0;
}

/* The same number for each user, so that nobody's can crowd out another's. A job that requires one
 * past that waits, as for a metric that no node reports. */
static size_t each_users_part(const struct state *state, size_t room)
{
    size_t users = 0;

    USERS_EACH (user, state)
        users += user->metrics != NULL;
    return users > room / MOST_OF_USER ? room / users : MOST_OF_USER;
}

static void subscribe(struct metrics *metrics)
{
    const struct state *state = metrics->workers->state;
    const char *names[MOST_FOLLOWED] = {STREAM_HEARTBEAT};
    size_t always = 1;

    for (; node_load_metric(always - 1); always++)
        names[always] = node_load_metric(always - 1);

    size_t count = always, part = each_users_part(state, MOST_FOLLOWED - always);
    metrics->subscriptions++;
    USERS_EACH (user, state) {
        const struct required_metric *required = user->metrics;

        for (size_t i = 0; required && i < part; i++, required = required->hh.next) {
            struct metric *metric = required->metric;

            if (metric->followed_in != metrics->subscriptions &&
                !is_among(names, always, metric->name))
                names[count++] = metric->name;
            metric->followed_in = metrics->subscriptions;
        }
    }
    metrics->changes = state->metric_changes;
    metrics->outdated = subscriber_follow(metrics->subscriber, names, count) < 0;
}

void metrics_note_node(struct metrics *metrics, const struct node *node)
{
    metrics->outdated |= !node->fresh;
}

static bool is_connected(const struct metrics *metrics)
{
    return metrics->subscriber && subscriber_is_connected(metrics->subscriber);
}

/* A node speaks only for itself. */
void metrics_forward(struct worker *worker, const Pb__Datagram *message)
{
    struct metrics *metrics = worker->all->metrics;
    struct datagram datagram;

    if (!is_connected(metrics) ||
        datagram_decode(message->data.data, message->data.len, &datagram, &metrics->storage) < 0)
        return;

    const char *colon = strrchr(datagram.host, ':');
    if (!datagram.spoofed || strcmp(colon ? colon + 1 : datagram.host, worker->name) == 0)
        subscriber_forward(metrics->subscriber, worker->peer, message->data.data,
                           message->data.len);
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
        !starts_with(name, "net_"))
        return error_set(error, EINVAL, "a metric needs a host, a value, and a name from net_");

    const struct node *node = nodes_find(metrics->workers->state, host);
    if (!node || !node->worker)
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

int workers_publish(struct workers *workers, const json_t *metrics, struct error *error)
{
    if (!is_connected(workers->metrics))
        return error_set(error, ENOTCONN, "the dispatcher has no connection to gmetad");
    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (publish_one(workers->metrics, json_array_get(metrics, i), error) < 0)
            return -1;
    return 0;
}

static void on_asked_to_drain(void *context, struct unpack *body)
{
    struct metrics *metrics = context;

    drains_take(&metrics->drains, body);
    metrics->drains_are_tended = false;
}

static void tend_drains(struct metrics *metrics)
{
    struct pack drained = {0};

    drains_apply(&metrics->drains, metrics->workers->state);
    drains_list(metrics->workers->state, &drained);
    if (!drained.failed)
        subscriber_report_drained(metrics->subscriber, string_list_of(&drained));
    metrics->drains_are_tended = !drained.failed;
    pack_release(&drained);
}

static void on_state_changed(void *context, const struct change *change)
{
    struct metrics *metrics = context;
    unsigned kind = change->event->kind_case;

    if (kind == PB__EVENT__KIND_NODE_JOINED || kind == PB__EVENT__KIND_DRAINED ||
        kind == PB__EVENT__KIND_FORGOTTEN)
        metrics->drains_are_tended = false;
    if (kind == PB__EVENT__KIND_FORGOTTEN)
        (void)array_push(&metrics->departures,
                         (struct departure){change->node, change->node->state->now});
}

static void tend_departures(struct metrics *metrics, double now)
{
    size_t kept = 0;

    ARRAY_EACH (departure, &metrics->departures) {
        const struct node *node = departure->node;

        if (node->listed || now - departure->time > DEPARTED_PATIENCE_SECONDS)
            continue;
        if (now - node->measured > DEPARTED_SILENCE_SECONDS && is_connected(metrics))
            subscriber_forget(metrics->subscriber, node->name);
        else
            metrics->departures.items[kept++] = *departure;
    }
    metrics->departures.count = kept;
}

void metrics_tick(struct metrics *metrics)
{
    struct state *state = metrics->workers->state;

    if (!metrics->subscriber)
        return;
    if (!is_connected(metrics))
        metrics->unconnected = state->now;
    if (metrics->outdated || metrics->changes != state->metric_changes)
        subscribe(metrics);
    if (!metrics->drains_are_tended)
        tend_drains(metrics);
    tend_departures(metrics, state->now);

    ARRAY_EACH (each, &state->nodes.by_index) {
        struct node *node = *each;

        if (node->fresh && state->now - node->measured > NODE_FRESH_SECONDS)
            node_emit(node, &(Pb__MetricsStale){MESSAGE(metrics_stale)});
        if (!node->fresh && node->worker && !node->tunnelled &&
            state->now - fmax(node->connected, metrics->unconnected) > UNHEARD_SECONDS)
            node_emit(node, &(Pb__Forward){MESSAGE(forward)});
    }
}

struct metrics *metrics_create(struct workers *workers)
{
    struct metrics *metrics = calloc(1, sizeof *metrics);

    if (!metrics)
        return NULL;
    metrics->workers = workers;
    if (!workers->settings.stream_socket)
        return metrics;

    metrics->subscriber = subscriber_create(
        workers->base, &(struct subscriber_settings){.socket_path = workers->settings.stream_socket,
                                                     .cluster = workers->settings.cluster,
                                                     .received = on_value,
                                                     .asked_to_drain = on_asked_to_drain,
                                                     .context = metrics});
    if (!metrics->subscriber || state_subscribe(workers->state, on_state_changed, metrics) < 0) {
        metrics_destroy(metrics);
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
    drains_release(&metrics->drains);
    array_release(&metrics->departures);
    free(metrics);
}
