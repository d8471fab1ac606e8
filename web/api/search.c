/* The hosts and metrics that have a text in their names or titles, the best matches first. */
#include <stdlib.h>
#include <string.h>

#include "api/metric.h"
#include "api/routes.h"
#include "base/array.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/pattern.h"
#include "select/walk.h"

enum { MOST_RESULTS = 1000, USUAL_RESULTS = 20 };

enum rank { WHOLE_NAME, UP_TO_DOMAIN, START_OF_NAME, IN_NAME, IN_TITLE, NOWHERE };

struct result {
    enum rank rank;
    json_t *item;
};

struct results {
    ARRAY(struct result) best; /* in order */
    size_t matched;
};

struct search {
    struct pattern *pattern;
    size_t limit;
    json_t *seen; /* the set of metrics' names */
    struct results hosts, metrics;
};

static enum rank rank_of(const struct search *search, const char *name)
{
    size_t start, end;

    if (pattern_match(search->pattern, name, NULL) <= 0)
        return NOWHERE;
    pattern_last_match(search->pattern, &start, &end);
    if (start > 0)
        return IN_NAME;
    return !name[end] ? WHOLE_NAME : name[end] == '.' ? UP_TO_DOMAIN : START_OF_NAME;
}

/* Counts a match, and returns where it belongs among the best. */
static size_t place_of(struct results *results, enum rank rank, const char *name)
{
    size_t place = results->best.count;

    results->matched++;
    for (; place > 0; place--) {
        const struct result *before = &results->best.items[place - 1];

        if (before->rank < rank ||
            (before->rank == rank && strverscmp(json_get_text(before->item, "name"), name) <= 0))
            break;
    }
    return place;
}

static int insert(const struct search *search, struct results *results, size_t place,
                  struct result result)
{
    if (!result.item || array_push(&results->best, result) < 0) {
        json_decref(result.item);
        return -1;
    }

    struct result *items = results->best.items;
    memmove(items + place + 1, items + place, (results->best.count - 1 - place) * sizeof *items);
    items[place] = result;
    if (results->best.count > search->limit)
        json_decref(items[--results->best.count].item);
    return 0;
}

static int try_metric(struct search *search, const struct metadata *metadata)
{
    size_t place;

    if (json_object_get(search->seen, metadata->name))
        return 0;

    enum rank rank = rank_of(search, metadata->name);
    if (rank == NOWHERE && rank_of(search, metadata_extra(metadata, "TITLE")) != NOWHERE)
        rank = IN_TITLE;
    if (rank != NOWHERE &&
        (place = place_of(&search->metrics, rank, metadata->name)) < search->limit &&
        insert(search, &search->metrics, place, (struct result){rank, metric_describe(metadata)}) <
            0)
        return -1;
    return json_object_set_new_nocheck(search->seen, metadata->name, json_true());
}

static int try_host(void *state, const struct host *host, double now, struct error *error)
{
    struct search *search = state;
    const struct series *series;
    size_t place;
    int failed = 0;

    pattern_begin_host(search->pattern);
    const enum rank rank = rank_of(search, host->name);
    if (rank != NOWHERE && (place = place_of(&search->hosts, rank, host->name)) < search->limit) {
        json_t *item = json_pack("{so so sb}", "name", json_of_text(host->name), "cluster",
                                 json_of_text(host->cluster->name), "up", host_is_up(host, now));

        failed = insert(search, &search->hosts, place, (struct result){rank, item});
    }
    for (size_t at = 0; !failed && (series = host_next_series(host, &at));)
        failed = try_metric(search, series->metadata);
    return failed ? error_no_memory(error) : 0;
}

static json_t *take_items(struct results *results)
{
    json_t *items = json_array();

    ARRAY_EACH (result, &results->best)
        json_append(&items, result->item);
    array_release(&results->best);
    return items;
}

static void release_search(void *state)
{
    struct search *search = state;

    json_decref(take_items(&search->hosts));
    json_decref(take_items(&search->metrics));
    json_decref(search->seen);
    pattern_destroy(search->pattern);
    free(search);
}

static void send_results(void *state, struct request *request)
{
    struct search *search = state;
    json_t *answer =
        json_pack("{so so sI sI}", "hosts", take_items(&search->hosts), "metrics",
                  take_items(&search->metrics), "hosts_matched", (json_int_t)search->hosts.matched,
                  "metrics_matched", (json_int_t)search->metrics.matched);

    release_search(search);
    request_send_json(request, answer);
}

int serve_search(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {try_host, send_results, release_search, KEEPS_LITTLE};
    const char *text = parameter_required(request, "q", error);
    long long limit = USUAL_RESULTS;

    if (!text || parameter_integer(request, "limit", 1, MOST_RESULTS, &limit, error) < 0)
        return -1;

    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return error_no_memory(error);
    search->limit = (size_t)limit;
    search->seen = json_object();
    if (!(search->pattern = pattern_of_words("q", text, error))) {
        release_search(search);
        return -1;
    }
    return walk_start(api->walks, request, &API_PLACE, &walker, search, error);
}
