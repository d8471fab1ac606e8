/* The list of hosts, one host with all its metrics, and one value. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "api/metric.h"
#include "api/routes.h"
#include "base/clock.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/walk.h"

static json_t *describe_host(const struct host *host, double now)
{
    return json_pack("{so so so sb so so so}", "name", json_of_text(host->name), "cluster",
                     json_of_text(host->cluster->name), "ip", json_of_text(host->address), "up",
                     host_is_up(host, now), "reported",
                     json_of_number(round(clock_wall() - (now - host->heard))), "location",
                     json_of_text(host->location), "tags", json_of_text(host->tags));
}

static json_t *describe_series(const struct view *view, const struct series *series, double now)
{
    json_t *metric = metric_describe(series->metadata);
    char room[NUMBER_TEXT_SIZE];
    json_t *value = series->metadata->type == METRIC_STRING
                        ? json_of_text(series_text(series, room))
                        : json_of_number(series->number);
    json_t *reading =
        json_pack("{so so so sb}", "value", value, "rate",
                  json_of_number(metadata_is_total(series->metadata) ? view->rate(series) : NAN),
                  "age", json_of_number(round((now - series->updated) * 10) / 10), "stale",
                  metric_is_stale(series, now));

    if (json_object_update_new(metric, reading) < 0) {
        json_decref(metric);
        return NULL;
    }
    return metric;
}

struct host_list {
    enum { ALL, UP, DOWN, OVERLOADED } wanted;
    json_t *hosts;
};

static double live_number(const struct host *host, const char *metric, double now)
{
    const struct series *series = host_find_series(host, metric);

    return series && !metric_is_stale(series, now) ? series->number : NAN;
}

static int add_host(void *state, const struct host *host, double now, struct error *error)
{
    enum { OVERLOAD_A_CPU = 2 };
    struct host_list *list = state;
    json_t *entry;

    if (list->wanted == OVERLOADED) {
        const double load = live_number(host, "load_one", now);
        const double cpus = live_number(host, "cpu_num", now);

        if (!(cpus > 0 && load > OVERLOAD_A_CPU * cpus))
            return 0;
        entry =
            json_merge(describe_host(host, now), json_pack("{so so}", "load", json_of_number(load),
                                                           "cpus", json_of_number(cpus)));
    } else if (list->wanted == (host_is_up(host, now) ? DOWN : UP)) {
        return 0;
    } else {
        entry = describe_host(host, now);
    }
    return json_array_append_new(list->hosts, entry) < 0 ? error_no_memory(error) : 0;
}

static void release_hosts(void *state)
{
    json_decref(((struct host_list *)state)->hosts);
    free(state);
}

static void send_hosts(void *state, struct request *request)
{
    request_send_json(request, ((struct host_list *)state)->hosts);
    free(state);
}

int serve_hosts(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_host, send_hosts, release_hosts, KEEPS_HOSTS};
    int wanted = parameter_choice(request, "state", "all up down overloaded", error);

    if (wanted < 0)
        return -1;
    struct host_list *list = malloc(sizeof *list);
    if (!list)
        return error_no_memory(error);
    *list = (struct host_list){wanted, json_array()};
    return walk_start(api->walks, request, &API_PLACE, &walker, list, error);
}

int serve_host(const struct api *api, struct request *request, struct error *error)
{
    const struct host *host = lookup_requested_host(api->view, request, error);
    const struct series *series;
    const double now = clock_monotonic();

    if (!host)
        return -1;
    json_t *answer = describe_host(host, now), *metrics = json_array();
    bool whole = json_object_set_new(answer, "metrics", metrics) == 0;
    for (size_t at = 0; whole && (series = host_next_series(host, &at));)
        whole = json_array_append_new(metrics, describe_series(api->view, series, now)) == 0;
    if (!whole) {
        json_decref(answer);
        return error_no_memory(error);
    }
    request_send_json(request, answer);
    return 0;
}

int serve_value(const struct api *api, struct request *request, struct error *error)
{
    const char *name = parameter_required(request, "metric", error);
    const struct host *host = name ? lookup_requested_host(api->view, request, error) : NULL;

    if (!host)
        return -1;
    const struct series *series = lookup_series(host, name);
    if (!series)
        return error_set(error, ENOENT, "metric: %s has none called \"%.255s\"", host->name, name);
    request_send_json(request, describe_series(api->view, series, clock_monotonic()));
    return 0;
}
