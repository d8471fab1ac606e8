/* Which metrics there are. */
#include <stdlib.h>

#include "api/metric.h"
#include "api/routes.h"
#include "base/json.h"
#include "select/walk.h"

enum { MOST_METRICS = 10000 };

/* `state` is an object, which keeps the order in which the names came. */
static int add_metrics(void *state, const struct host *host, UNUSED double now, struct error *error)
{
    const struct series *series;

    for (size_t at = 0;
         json_object_size(state) < MOST_METRICS && (series = host_next_series(host, &at));) {
        const struct metadata *metadata = series->metadata;

        if (!json_object_get(state, metadata->name) &&
            json_object_set_new_nocheck(state, metadata->name, metric_describe(metadata)) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static void send_catalog(void *state, struct request *request)
{
    json_t *metrics = json_array(), *metric;
    const char *name;

    json_object_foreach (state, name, metric)
        json_append(&metrics, json_incref(metric));
    json_decref(state);
    request_send_json(request, metrics);
}

int serve_catalog(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_metrics, send_catalog, release_json, KEEPS_LITTLE};

    return walk_start(api->walks, request, &API_PLACE, &walker, json_object(), error);
}
