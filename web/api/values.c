/* A few metrics of every host, in columns: what a heat map needs, and little more. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/metric.h"
#include "api/routes.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/selectors.h"
#include "select/walk.h"

enum { MOST_COLUMNS = 8 };

struct table {
    const struct view *view;
    json_t *answer;
    json_t *clusters, *hosts, *cluster_of_host, *up, *columns, *selections; /* parts of `answer` */
    struct cursor last_cluster;
    int column_count;
    const char *names[MOST_COLUMNS];
    bool has_units[MOST_COLUMNS];
    struct selectors selectors;
};

static int push(json_t *object, const char *key, json_t *item)
{
    return json_array_append_new(json_object_get(object, key), item);
}

/* For an array that only some metrics have. It starts with a null for each host so far. */
static int push_optional(json_t *column, const char *key, size_t row, json_t *item)
{
    if (!json_object_get(column, key) && !json_is_null(item))
        json_object_set_new(column, key, json_array());

    json_t *array = json_object_get(column, key);
    if (!array)
        return json_is_null(item) ? 0 : json_array_append_new(NULL, item);
    while (json_array_size(array) < row)
        if (json_array_append_new(array, json_null()) < 0)
            break;
    return json_array_insert_new(array, row, item);
}

static int add_value(struct table *table, int place, const struct host *host, double now)
{
    const struct series *series = lookup_series(host, table->names[place]);
    json_t *column = json_array_get(table->columns, (size_t)place);
    const size_t row = json_array_size(table->hosts) - 1;
    json_t *rate = json_null(), *text = json_null();
    char room[NUMBER_TEXT_SIZE];
    int failed = push(column, "values", json_of_number(series ? series->number : NAN));

    if (series && !table->has_units[place]) {
        table->has_units[place] = true;
        failed |= json_object_set_new(column, "units", json_of_text(series->metadata->units));
    }
    if (series && metric_is_stale(series, now))
        failed |= push(column, "stale", json_integer((json_int_t)row));
    if (series && series->metadata->type == METRIC_STRING) {
        text = json_of_text(series_text(series, room));
    } else if (series && metadata_is_total(series->metadata)) {
        rate = json_of_number(table->view->rate(series));
        if (!json_object_get(column, "rates"))
            failed |= json_object_set_new(column, "rates", json_array());
    }
    failed |= push_optional(column, "rates", row, rate);
    return failed | push_optional(column, "texts", row, text);
}

static int add_entry(struct table *table, json_t *selection, const struct metadata *metadata,
                     double value, bool stale)
{
    const json_int_t row = (json_int_t)json_array_size(table->hosts) - 1;

    return push(selection, "series",
                json_pack("{sI so so so sb}", "host", row, "name",
                          json_of_text(metadata ? metadata->name : NULL), "labels",
                          metadata ? metric_labels(metadata) : json_object(), "value",
                          json_of_number(value), "stale", stale));
}

/* What is stale is listed as such, and left out of an aggregate. */
static int add_selected(struct table *table, int place, const struct host *host, double now)
{
    const struct selector *selector = table->selectors.items[place];
    json_t *selection = json_array_get(table->selections, (size_t)place);
    struct aggregate aggregate = {.aggregation = selector->aggregation};
    const struct series *series;
    char units[MODEL_NAME_SIZE];
    size_t matched = 0;
    int failed = 0;

    for (size_t at = 0; (series = selector_next(selector, host, &at)); matched++) {
        const double level = metric_level(table->view, series);
        const bool stale = metric_is_stale(series, now);

        if (!*json_get_text(selection, "units") && selector->aggregation != AGGREGATE_COUNT)
            failed |= json_object_set_new(
                selection, "units", json_of_text(metric_level_units(series->metadata, units)));
        if (selector->aggregation == AGGREGATE_NONE)
            failed |= add_entry(table, selection, series->metadata, level, stale);
        else if (!stale)
            aggregate_add(&aggregate, level);
    }
    if (matched && selector->aggregation != AGGREGATE_NONE)
        failed |= add_entry(table, selection, NULL, aggregate_result(&aggregate), false);
    return failed;
}

static int add_row(void *state, const struct host *host, double now, struct error *error)
{
    struct table *table = state;
    const char *cluster = host->cluster->name;
    int failed = 0;

    if (strcmp(cluster, table->last_cluster.name) != 0) {
        snprintf(table->last_cluster.name, MODEL_NAME_SIZE, "%s", cluster);
        failed |= json_array_append_new(table->clusters, json_of_text(cluster));
    }
    failed |= json_array_append_new(table->cluster_of_host,
                                    json_integer((json_int_t)json_array_size(table->clusters) - 1));
    failed |= json_array_append_new(table->hosts, json_of_text(host->name));
    failed |= json_array_append_new(table->up, json_boolean(host_is_up(host, now)));
    for (int i = 0; !failed && i < table->column_count; i++)
        failed |= add_value(table, i, host, now);
    for (int i = 0; !failed && i < table->selectors.count; i++)
        failed |= add_selected(table, i, host, now);
    return failed ? error_no_memory(error) : 0;
}

static void release_table(void *state)
{
    struct table *table = state;

    json_decref(table->answer);
    selectors_release(&table->selectors);
    free(table);
}

static void send_table(void *state, struct request *request)
{
    struct table *table = state;
    json_t *answer = table->answer;

    table->answer = NULL;
    release_table(table);
    request_send_json(request, answer);
}

static int lay_out(struct table *table, const struct request *request, struct error *error)
{
    table->column_count = parameter_list(request, "metric", table->names, MOST_COLUMNS, error);
    if (table->column_count < 0 || selectors_read(request, "select", &table->selectors, error) < 0)
        return -1;
    table->answer =
        json_pack("{so so so so so}", "clusters", table->clusters = json_array(), "hosts",
                  table->hosts = json_array(), "cluster", table->cluster_of_host = json_array(),
                  "up", table->up = json_array(), "metrics", table->columns = json_array());
    if (!table->answer)
        return error_no_memory(error);

    int failed = 0;
    for (int i = 0; i < table->column_count; i++)
        failed |= push(table->answer, "metrics",
                       json_pack("{so ss s[] s[]}", "name", json_of_text(table->names[i]), "units",
                                 "", "values", "stale"));
    if (table->selectors.count)
        failed |=
            json_object_set_new(table->answer, "selections", table->selections = json_array());
    for (int i = 0; i < table->selectors.count; i++)
        failed |=
            push(table->answer, "selections",
                 json_pack("{so ss s[]}", "select", json_of_text(table->selectors.items[i]->text),
                           "units", "", "series"));
    return failed ? error_no_memory(error) : 0;
}

int serve_values(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker by_name = {add_row, send_table, release_table, KEEPS_HOSTS};
    static const struct walker by_selector = {add_row, send_table, release_table, KEEPS_SERIES};
    struct table *table = calloc(1, sizeof *table);

    if (!table)
        return error_no_memory(error);
    table->view = api->view;
    if (lay_out(table, request, error) < 0) {
        release_table(table);
        return -1;
    }
    return walk_start(api->walks, request, &API_PLACE,
                      table->selectors.count ? &by_selector : &by_name, table, error);
}
