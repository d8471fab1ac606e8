/* Which metrics there are, a page at a time. */
#include <stdlib.h>

#include "api/metric.h"
#include "api/routes.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/walk.h"

enum { METRICS_A_PAGE = 10000 };

struct catalog {
    json_t *seen; /* the set of names */
    json_t *page;
    size_t offset;
};

static int add_metrics(void *state, const struct host *host, UNUSED double now, struct error *error)
{
    struct catalog *catalog = state;
    const struct series *series;

    for (size_t at = 0; json_array_size(catalog->page) < METRICS_A_PAGE &&
                        (series = host_next_series(host, &at));) {
        const struct metadata *metadata = series->metadata;

        if (json_object_get(catalog->seen, metadata->name))
            continue;
        if (json_object_set_new_nocheck(catalog->seen, metadata->name, json_true()) < 0 ||
            (json_object_size(catalog->seen) > catalog->offset &&
             json_array_append_new(catalog->page, metric_describe(metadata)) < 0))
            return error_no_memory(error);
    }
    return 0;
}

static void release_catalog(void *state)
{
    struct catalog *catalog = state;

    json_decref(catalog->seen);
    json_decref(catalog->page);
    free(catalog);
}

static void send_catalog(void *state, struct request *request)
{
    json_t *page = json_incref(((struct catalog *)state)->page);

    release_catalog(state);
    request_send_json(request, page);
}

int serve_catalog(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_metrics, send_catalog, release_catalog, KEEPS_LITTLE};
    long long offset = 0;

    if (parameter_integer(request, "offset", 0, INT32_MAX, &offset, error) < 0)
        return -1;

    struct catalog *catalog = malloc(sizeof *catalog);
    if (!catalog)
        return error_no_memory(error);
    *catalog = (struct catalog){json_object(), json_array(), (size_t)offset};
    return walk_start(api->walks, request, &API_PLACE, &walker, catalog, error);
}
