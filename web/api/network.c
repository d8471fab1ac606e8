/* The results of `vagus nettest`, which are metrics of the node at one end of each link. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "api/routes.h"
#include "base/json.h"
#include "select/walk.h"

enum { MOST_READINGS = 100000 };

static const char *const measures[][2] = {
    {"latency", "net_latency_to_"},
    {"loaded_latency", "net_loaded_latency_to_"},
    {"bandwidth", "net_bandwidth_to_"},
};

static json_t *describe_reading(const struct series *series, const char *measure, const char *peer,
                                double now)
{
    const struct host *host = series->host;

    return json_pack("{so so so ss so so so}", "cluster", json_of_text(host->cluster->name), "from",
                     json_of_text(host->name), "to", json_of_text(peer), "measure", measure,
                     "value", json_of_number(series->number), "units",
                     json_of_text(series->metadata->units), "age",
                     json_of_number(round(now - series->updated)));
}

static int add_readings(void *readings, const struct host *host, double now, struct error *error)
{
    const struct series *series;

    for (size_t at = 0; (series = host_next_series(host, &at));) {
        const char *name = series->metadata->name;

        for (size_t i = 0; i < sizeof measures / sizeof *measures; i++) {
            size_t length = strlen(measures[i][1]);

            if (strncmp(name, measures[i][1], length) == 0 &&
                json_array_append_new(
                    readings, describe_reading(series, measures[i][0], name + length, now)) < 0)
                return error_no_memory(error);
        }
    }
    if (json_array_size(readings) > MOST_READINGS)
        return error_set(error, EINVAL, "host_regex: there are over %d readings; name fewer hosts",
                         MOST_READINGS);
    return 0;
}

static void send_readings(void *readings, struct request *request)
{
    request_send_json(request, readings);
}

int serve_network(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_readings, send_readings, release_json, KEEPS_SERIES};

    return walk_start(api->walks, request, &API_PLACE, &walker, json_array(), error);
}
