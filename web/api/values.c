/* A few metrics of every host, in columns: what a heat map needs, and little more. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/walk.h"

enum { MOST_COLUMNS = 8 };

/* The arrays belong to `answer`. */
struct table {
    json_t *answer, *clusters, *hosts, *cluster_of_host, *up;
    struct cursor last_cluster;
    int column_count;
    const char *names[MOST_COLUMNS];
    json_t *columns[MOST_COLUMNS];
    json_t *values[MOST_COLUMNS];
    bool has_units[MOST_COLUMNS];
};

static int add_value(struct table *table, int column, const struct host *host)
{
    const struct series *series = lookup_series(host, table->names[column]);

    if (series && !table->has_units[column]) {
        table->has_units[column] = true;
        if (json_object_set_new(table->columns[column], "units",
                                json_of_text(series->metadata->units)) < 0)
            return -1;
    }
    return json_array_append_new(table->values[column],
                                 series ? json_of_number(series->number) : json_null());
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
    for (int i = 0; i < table->column_count; i++)
        failed |= add_value(table, i, host);
    return failed ? error_no_memory(error) : 0;
}

static void release_table(void *state)
{
    json_decref(((struct table *)state)->answer);
    free(state);
}

static void send_table(void *state, struct request *request)
{
    request_send_json(request, ((struct table *)state)->answer);
    free(state);
}

static int lay_out(struct table *table, const struct request *request, struct error *error)
{
    json_t *metrics;

    table->column_count = parameter_list(request, "metric", table->names, MOST_COLUMNS, error);
    if (table->column_count < 0)
        return -1;
    table->answer =
        json_pack("{so so so so so}", "clusters", table->clusters = json_array(), "hosts",
                  table->hosts = json_array(), "cluster", table->cluster_of_host = json_array(),
                  "up", table->up = json_array(), "metrics", metrics = json_array());
    if (!table->answer)
        return error_no_memory(error);
    for (int i = 0; i < table->column_count; i++) {
        table->columns[i] = json_pack("{so ss so}", "name", json_of_text(table->names[i]), "units",
                                      "", "values", table->values[i] = json_array());
        if (json_array_append_new(metrics, table->columns[i]) < 0)
            return error_no_memory(error);
    }
    return 0;
}

int serve_values(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_row, send_table, release_table, KEEPS_HOSTS};
    struct table *table = calloc(1, sizeof *table);

    if (!table)
        return error_no_memory(error);
    if (lay_out(table, request, error) < 0) {
        release_table(table);
        return -1;
    }
    return walk_start(api->walks, request, &API_PLACE, &walker, table, error);
}
