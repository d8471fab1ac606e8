/* graph.php and stacked.php, with the parameters and the answers of ganglia-web's. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "history/csv.h"
#include "history/picture.h"
#include "history/plan.h"
#include "http/parameter.h"

enum { SMALLEST_SIDE = 10, LARGEST_SIDE = 2000, EXPORTED_POINTS = 1000, MOST_DRAWN_CURVES = 500 };

static const struct span_parameters span_names = {"cs", "ce", "r"};

static const struct plan_parameters graph_names = {
    .place = {"c", "h", "hreg[]"},
    .metric = "m",
    .metric_pattern = "mreg[]",
    .selector = "",
    .report = "g",
    .view = "vn",
    .item = "item_id",
    .refuses_unknown = true,
};

static const struct plan_parameters stacked_names = {
    .place = {"c", "", "host_regex"},
    .metric = "m",
    .metric_pattern = "",
    .selector = "",
    .report = "",
    .view = "",
    .item = "",
    .every_host = true,
};

static json_t *describe_curve(const struct curve *curve, struct timing timing)
{
    json_t *points = json_array();

    for (size_t i = 0; points && i < timing.count; i++) {
        const double value = curve->values[i];

        json_append(&points,
                    json_pack("[oI]", isfinite(value) ? json_of_number(value) : json_string("NaN"),
                              (json_int_t)timing_end_of(timing, i)));
    }
    return json_pack("{ss so so so ss so}", "ds_name", "sum", "cluster_name",
                     json_of_text(curve->cluster ? curve->cluster : ""), "host_name",
                     json_of_text(curve->host ? curve->host : "__SummaryInfo__"), "metric_name",
                     json_of_text(curve->metric), "graph_type", curve->stacked ? "stack" : "line",
                     "datapoints", points);
}

static int write_json(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    reply->type = TYPE_JSON;
    text_add(&reply->body, "[");
    ARRAY_EACH (curve, &chart->curves) {
        text_add(&reply->body, curve == chart->curves.items ? "" : ",");
        reply_add_json(reply, describe_curve(curve, chart->timing));
    }
    text_add(&reply->body, "]\n");
    return 0;
}

static int write_csv(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    csv_write(chart, &(struct csv_style){"Timestamp", "NaN", .full_headings = false}, reply);
    return 0;
}

static const struct chart_format png_format = {.write = picture_write, .slow = true};
static const struct chart_format json_format = {.write = write_json, .is_whole = true};
static const struct chart_format csv_format = {.write = write_csv, .is_whole = true};

static bool is_set(const struct request *request, const char *name)
{
    const char *value = parameter(request, name);

    return value && strcmp(value, "0") != 0;
}

static int read_size(const struct request *request, struct view_graph *look, struct error *error)
{
    const unsigned sizes[][2] = {{look->width, look->height},
                                 {200, 65},
                                 {300, 95},
                                 {480, 150},
                                 {650, 300},
                                 {900, 450},
                                 {220, 95}};
    int size =
        parameter_choice(request, "z", "default small medium large xlarge xxlarge mobile", error);

    if (size < 0)
        return -1;
    long long width = sizes[size][0], height = sizes[size][1];
    if (parameter_integer(request, "width", SMALLEST_SIDE, LARGEST_SIDE, &width, error) < 0 ||
        parameter_integer(request, "height", SMALLEST_SIDE, LARGEST_SIDE, &height, error) < 0)
        return -1;
    look->width = (unsigned)width;
    look->height = (unsigned)height;
    return 0;
}

static int read_limits(const struct request *request, struct view_graph *look, struct error *error)
{
    look->lowest = look->highest = NAN;
    if (parameter_real(request, "n", &look->lowest, error) < 0 ||
        parameter_real(request, "x", &look->highest, error) < 0)
        return -1;
    /* ganglia-web's own links say x=0&n=0 for no limits. */
    if (look->highest <= look->lowest)
        look->lowest = look->highest = NAN;
    return 0;
}

static int read_chart(const struct request *request, struct chart *chart, struct error *error)
{
    const char *title = parameter(request, "title"), *metric_title = parameter(request, "ti");
    const char *units = parameter(request, "vl");
    int stacked = parameter_choice(request, "gtype", "line stack percent", error);
    int hides_legend;

    if (stacked < 0 ||
        (hides_legend = parameter_choice(request, "glegend", "show hide", error)) < 0 ||
        span_read(request, &span_names, &chart->span, error) < 0 ||
        read_size(request, &chart->look, error) < 0 ||
        read_limits(request, &chart->look, error) < 0)
        return -1;
    /* One metric alone is drawn as an area. */
    chart->stacked = stacked || (!parameter(request, "gtype") && !is_set(request, "aggregate"));
    chart->as_percent = stacked == 2;
    chart->look.hides_legend = hides_legend;
    if (chart->format == &png_format)
        chart->most_curves = MOST_DRAWN_CURVES;
    chart->points = chart->format == &png_format ? chart->look.width : EXPORTED_POINTS;
    if (title || metric_title)
        snprintf(chart->title, sizeof chart->title, "%s", title ? title : metric_title);
    if (units)
        snprintf(chart->units, sizeof chart->units, "%s", units);
    return 0;
}

static int serve(const struct api *api, struct request *request,
                 const struct plan_parameters *names, const struct chart_format *format,
                 struct error *error)
{
    struct chart *chart = chart_create(api->view, format);

    if (!chart)
        return error_no_memory(error);
    chart->with_total = names == &stacked_names;
    chart->look = names == &stacked_names ? (struct view_graph){.width = 700, .height = 300}
                                          : (struct view_graph){.width = 400, .height = 100};
    if (read_chart(request, chart, error) < 0) {
        chart_destroy(chart);
        return -1;
    }
    return plan_answer(api, request, names, chart, error);
}

int serve_graph_php(const struct api *api, struct request *request, struct error *error)
{
    const struct chart_format *format = is_set(request, "json")  ? &json_format
                                        : is_set(request, "csv") ? &csv_format
                                                                 : &png_format;

    return serve(api, request, &graph_names, format, error);
}

int serve_stacked_php(const struct api *api, struct request *request, struct error *error)
{
    return serve(api, request, &stacked_names, &png_format, error);
}
