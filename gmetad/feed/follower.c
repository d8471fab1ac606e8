#include "feed/follower.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "ganglia/model/roster.h"
#include "ganglia/stream/stream.h"
#include "grid/namesakes.h"

enum { MOST_FOLLOWED = 4096, SLICE_BYTES = 128 * 1024, MOST_UNSENT_BYTES = 16 << 20 };

void follower_stop(struct follower *follower)
{
    ARRAY_EACH (selector, &follower->selectors)
        free(*selector);
    array_release(&follower->selectors);
    free(follower->metrics.entries);
    pack_release(&follower->request);
    *follower = (struct follower){
        .link = follower->link, .model = follower->model, .usual_cluster = follower->usual_cluster};
}

static const struct host *choose(const struct follower *follower, const struct host *host)
{
    return namesakes_choose(host, follower->cluster ? follower->cluster : "",
                            follower->usual_cluster);
}

static void send_value(struct follower *follower, const struct host *host, const char *metric,
                       double value, double when)
{
    struct pack *body = link_begin(follower->link, STREAM_VALUE);

    pack_string(body, host->name);
    pack_string(body, metric);
    pack_double(body, value);
    pack_double(body, fmax(0, clock_monotonic() - when));
    link_end(follower->link);
}

static void send_series(struct follower *follower, const struct series *series)
{
    bool is_stale = clock_monotonic() >= series_stale_from(series);

    send_value(follower, series->host, series->metadata->name, is_stale ? NAN : series->number,
               series->updated);
}

static void send_selection(struct follower *follower, const struct host *host,
                           const struct selector *selector)
{
    struct aggregate aggregate = {.aggregation = selector->aggregation};
    const struct series *series;
    double now = clock_monotonic();

    for (size_t at = 0; (series = host_next_series(host, &at));)
        if (series->data && now < series_stale_from(series) &&
            selector_matches(selector, series->metadata))
            aggregate_add(&aggregate, ((const struct track *)series->data)->level);
    send_value(follower, host, selector->text, aggregate_result(&aggregate), host->heard);
}

/* The client may still hold a value that this host lacks, from another host of the same name or
 * from an earlier gmetad. */
static void send_host(struct follower *follower, const struct host *host, bool tells_lacking)
{
    const char *metric;

    if (follower->follows_heartbeat)
        send_value(follower, host, STREAM_HEARTBEAT, host->tmax, host->heard);
    for (size_t at = 0; (metric = roster_next(&follower->metrics, &at));) {
        const struct series *series = host_find_series(host, metric);

        if (series)
            send_series(follower, series);
        else if (tells_lacking && strcmp(metric, STREAM_HEARTBEAT) != 0)
            send_value(follower, host, metric, NAN, clock_monotonic());
    }
    ARRAY_EACH (selector, &follower->selectors)
        send_selection(follower, host, *selector);
}

void follower_catch_up(struct follower *follower)
{
    const struct cluster *cluster =
        model_find_cluster(follower->model, follower->cluster_cursor.name);
    double now = clock_monotonic();

    while (follower->is_catching_up && link_backlog(follower->link) < SLICE_BYTES) {
        const struct host *host =
            cluster ? cluster_step_host(cluster, &follower->host_cursor) : NULL;

        if (!host) {
            *follower->host_cursor.name = '\0';
            cluster = model_step_cluster(follower->model, &follower->cluster_cursor);
            follower->is_catching_up = cluster != NULL;
        } else if (host_is_up(host, now) && choose(follower, host) == host) {
            send_host(follower, host, follower->cluster != NULL);
        }
    }
}

void follower_start(struct follower *follower, struct unpack *body)
{
    follower_stop(follower);
    pack_raw(&follower->request, body->next, body->left);

    struct unpack request = unpack_from(follower->request.data, follower->request.size);
    uint32_t count = unpack_u32(&request);
    request.failed |= count > MOST_FOLLOWED;
    for (uint32_t i = 0; i < count && !request.failed; i++) {
        const char *name = unpack_string(&request);
        struct selector *selector = selector_is_meant(name) ? selector_parse(name, NULL) : NULL;

        if (selector && array_push(&follower->selectors, selector) == 0)
            continue;
        free(selector);

        bool found;
        size_t position = roster_position(&follower->metrics, name, &found);

        follower->follows_heartbeat |= strcmp(name, STREAM_HEARTBEAT) == 0;
        request.failed |=
            !found && roster_insert(&follower->metrics, position, name, (void *)name) < 0;
    }
    if (request.left > 0)
        follower->cluster = unpack_string(&request);
    body->failed = request.failed;
    follower->is_catching_up = !request.failed;
    follower_catch_up(follower);
}

/* A client that is cut off dials again, and then gets all current values. */
static bool keeps_up(struct follower *follower)
{
    if (link_backlog(follower->link) < MOST_UNSENT_BYTES)
        return true;
    follower_stop(follower);
    link_finish(follower->link, "it does not keep up");
    return false;
}

void follower_tell_series(struct follower *follower, const struct series *series, bool is_gone)
{
    const char *metric = series->metadata->name;

    if (!roster_find(&follower->metrics, metric) ||
        choose(follower, series->host) != series->host || !keeps_up(follower))
        return;
    if (is_gone)
        send_value(follower, series->host, metric, NAN, clock_monotonic());
    else
        send_series(follower, series);
}

bool follower_selects(const struct follower *follower, const struct series *series)
{
    ARRAY_EACH (selector, &follower->selectors)
        if (selector_matches(*selector, series->metadata))
            return true;
    return false;
}

void follower_tell_selections(struct follower *follower, const struct host *host)
{
    if (follower->selectors.count > 0 && choose(follower, host) == host && keeps_up(follower))
        ARRAY_EACH (selector, &follower->selectors)
            send_selection(follower, host, *selector);
}

void follower_tell_heartbeat(struct follower *follower, const struct host *host)
{
    if (follower->follows_heartbeat && choose(follower, host) == host && keeps_up(follower))
        send_value(follower, host, STREAM_HEARTBEAT, host->tmax, host->heard);
}

void follower_tell_host(struct follower *follower, const struct host *host, bool is_shared)
{
    if (follower->metrics.count + follower->selectors.count > 0 && keeps_up(follower))
        send_host(follower, choose(follower, host), is_shared || follower->cluster);
}
