/* Which metrics there are, and the search over their names and the hosts'. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "api/metric.h"
#include "api/routes.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/walk.h"

enum { MOST_METRICS = 10000, MOST_RESULTS = 1000, USUAL_RESULTS = 20 };

struct catalog {
    const char *text; /* of a search; else NULL */
    size_t limit;
    json_t *seen; /* a set of names, as they came */
    json_t *metrics;
    json_t *hosts;
};

static bool is_wanted(const struct catalog *catalog, const json_t *list, const char *name)
{
    return json_array_size(list) < catalog->limit &&
           (!catalog->text || strcasestr(name, catalog->text));
}

static int add_metrics(void *state, const struct host *host, UNUSED double now, struct error *error)
{
    struct catalog *catalog = state;
    const struct series *series;

    for (size_t at = 0; (series = host_next_series(host, &at));) {
        const char *name = series->metadata->name;

        if (json_object_get(catalog->seen, name) || !is_wanted(catalog, catalog->metrics, name))
            continue;
        if (json_object_set_new_nocheck(catalog->seen, name, json_true()) < 0 ||
            json_array_append_new(catalog->metrics, metric_describe(series->metadata)) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static int add_matches(void *state, const struct host *host, double now, struct error *error)
{
    struct catalog *catalog = state;

    if (is_wanted(catalog, catalog->hosts, host->name) &&
        json_array_append_new(catalog->hosts,
                              json_pack("{so so sb}", "name", json_of_text(host->name), "cluster",
                                        json_of_text(host->cluster->name), "up",
                                        host_is_up(host, now))) < 0)
        return error_no_memory(error);
    return add_metrics(state, host, now, error);
}

static void release_catalog(void *state)
{
    struct catalog *catalog = state;

    json_decref(catalog->seen);
    json_decref(catalog->metrics);
    json_decref(catalog->hosts);
    free(catalog);
}

static void send_catalog(void *state, struct request *request)
{
    struct catalog *catalog = state;
    json_t *answer =
        catalog->text ? json_pack("{sO sO}", "hosts", catalog->hosts, "metrics", catalog->metrics)
                      : json_incref(catalog->metrics);

    release_catalog(catalog);
    request_send_json(request, answer);
}

static int start(const struct api *api, struct request *request, const char *text, size_t limit,
                 struct error *error)
{
    static const struct walker lister = {add_metrics, send_catalog, release_catalog, KEEPS_LITTLE};
    static const struct walker searcher = {add_matches, send_catalog, release_catalog,
                                           KEEPS_LITTLE};
    struct catalog *catalog = malloc(sizeof *catalog);

    if (!catalog)
        return error_no_memory(error);
    *catalog = (struct catalog){text, limit, json_object(), json_array(), json_array()};
    return walk_start(api->walks, request, &API_PLACE, text ? &searcher : &lister, catalog, error);
}

int serve_catalog(const struct api *api, struct request *request, struct error *error)
{
    return start(api, request, NULL, MOST_METRICS, error);
}

int serve_search(const struct api *api, struct request *request, struct error *error)
{
    const char *text = parameter_required(request, "q", error);
    long long limit = USUAL_RESULTS;

    if (!text || parameter_integer(request, "limit", 1, MOST_RESULTS, &limit, error) < 0)
        return -1;
    return start(api, request, text, (size_t)limit, error);
}
