#include "nettest/matrix.h"

#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "control/client/query.h"

enum { NARROWEST_COLUMN = 9 };

static const struct figure {
    const char *key, *title, *units;
    const char *shown_units;
    double shown_factor;
    int decimals;
} figures[] = {
    {"latency", "Round trip, idle", "s", "ms", 1e3, 3},
    {"loaded_latency", "Round trip under load", "s", "ms", 1e3, 3},
    {"bandwidth", "Bandwidth", "bytes/sec", "MB/s", 1e-6, 1},
};

#define FIGURES_END (figures + sizeof figures / sizeof *figures)

static int column_width(const char *name)
{
    return strlen(name) > NARROWEST_COLUMN ? (int)strlen(name) : NARROWEST_COLUMN;
}

static void print_row(json_t *matrix, const char *from, const struct figure *figure)
{
    const char *to;
    json_t *unused;

    json_object_foreach (matrix, to, unused) {
        json_t *pair = json_object_get(json_object_get(matrix, from), to);
        json_t *value = json_object_get(pair, figure->key);

        if (json_is_number(value))
            printf("  %*.*f", column_width(to), figure->decimals,
                   json_number_value(value) * figure->shown_factor);
        else
            printf("  %*s", column_width(to), strcmp(from, to) == 0 ? "-" : "failed");
    }
}

void matrix_print(json_t *matrix)
{
    const char *name;
    json_t *unused;
    int width = 0;

    json_object_foreach (matrix, name, unused)
        width = column_width(name) > width ? column_width(name) : width;
    for (const struct figure *figure = figures; figure < FIGURES_END; figure++) {
        printf("%s%s (%s)\n%-*s", figure == figures ? "" : "\n", figure->title, figure->shown_units,
               width, "from \\ to");
        json_object_foreach (matrix, name, unused)
            printf("  %*s", column_width(name), name);
        json_object_foreach (matrix, name, unused) {
            printf("\n%-*s", width, name);
            print_row(matrix, name, figure);
        }
        putchar('\n');
    }
}

size_t matrix_report_failures(json_t *matrix)
{
    const char *from, *to, *cause;
    json_t *row, *pair;
    size_t count = 0;

    json_object_foreach (matrix, from, row) {
        json_object_foreach (row, to, pair) {
            if (json_unpack(pair, "{s:s}", "error", &cause) == 0) {
                log_warning("from %s to %s: %s", from, to, cause);
                count++;
            }
        }
    }
    return count;
}

static void add_metrics(json_t *metrics, const char *from, const char *to, json_t *pair)
{
    for (const struct figure *figure = figures; figure < FIGURES_END; figure++) {
        json_t *value = json_object_get(pair, figure->key);

        if (json_is_number(value))
            json_array_append_new(metrics,
                                  json_pack("{s:s, s:o, s:O, s:s, s:o, s:s}", "host", from, "name",
                                            json_sprintf("net_%s_to_%s", figure->key, to), "value",
                                            value, "units", figure->units, "title",
                                            json_sprintf("%s, to %s", figure->title, to), "group",
                                            "nettest"));
    }
}

int matrix_publish(json_t *matrix, const char *socket, struct error *error)
{
    const char *from, *to;
    json_t *row, *pair;

    json_object_foreach (matrix, from, row) {
        json_t *metrics = json_array();

        json_object_foreach (row, to, pair)
            add_metrics(metrics, from, to, pair);

        json_t *answer = client_query(
            socket, json_pack("{s:s, s:o}", "op", "publish", "metrics", metrics), error);
        if (!answer)
            return error_prefix(error, "cannot publish the figures: ");
        json_decref(answer);
    }
    return 0;
}
