/* graph.php, with the parameters and the answers of ganglia-web's. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "history/csv.h"
#include "history/plan.h"
#include "http/parameter.h"

enum { SMALLEST_SIDE = 10, LARGEST_SIDE = 2000, EXPORTED_POINTS = 1000 };

/* librrd reads a smaller number as a date. */
enum { EARLIEST_PICTURE = 10 * 365 * 86400 + 1 };

static const struct span_parameters span_names = {"cs", "ce", "r"};

static const struct plan_parameters plan_names = {
    .place = {"c", "h", "hreg[]"},
    .metric = "m",
    .metric_pattern = "mreg[]",
    .report = "g",
    .reports = "cpu_report load_report mem_report network_report",
};

static int write_png(const struct chart *chart, struct reply *reply, struct error *error)
{
    static const uint32_t palette[] = {0x2563d9, 0xe08a00, 0x2a9768, 0xc9508f,
                                       0x42b4f0, 0xa8400f, 0x572ca1, 0x80a0bf};
    struct view_curve curves[MOST_CURVES];
    struct view_graph graph = chart->look;
    size_t size;

    if (!chart->curve_count)
        return error_set(error, ENOENT, "no numeric metric matches m, or hreg[] and mreg[]");
    if (chart->timing.start < EARLIEST_PICTURE)
        return error_set(error, EINVAL, "cs: a picture cannot start before 1980");
    for (size_t i = 0; i < chart->curve_count; i++) {
        const struct curve *curve = &chart->curves[i];
        const uint32_t usual = palette[i % (sizeof palette / sizeof *palette)];

        curves[i] = (struct view_curve){curve->label, curve->color ? curve->color : usual,
                                        curve->stacked, curve->values};
    }
    graph.title = chart->title;
    graph.units = *chart->units ? chart->units : chart->curves[0].units;
    /* An axis would say "2 M" of kilobytes, which nobody reads as 2 GiB. */
    if (!*chart->units && strcmp(graph.units, "KB") == 0) {
        graph.units = "bytes";
        graph.binary = true;
        graph.lowest *= 1024;
        graph.highest *= 1024;
        for (size_t i = 0; i < chart->curve_count; i++)
            for (size_t at = 0; at < chart->timing.count; at++)
                chart->curves[i].values[at] *= 1024;
    }
    graph.start = chart->timing.start;
    graph.step = chart->timing.step;
    graph.count = chart->timing.count;
    graph.curves = curves;
    graph.curve_count = chart->curve_count;

    void *png = chart->view->draw(&graph, &size, error);
    if (!png)
        return -1;
    reply->type = "image/png";
    pack_raw(&reply->body, png, size);
    free(png);
    return 0;
}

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

static int write_json(const struct chart *chart, struct reply *reply, struct error *error)
{
    json_t *series = json_array();

    for (size_t i = 0; i < chart->curve_count; i++)
        json_append(&series, describe_curve(&chart->curves[i], chart->timing));
    return reply_take_json(reply, series, error);
}

static int write_csv(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    csv_write(chart, "Timestamp", "NaN", reply);
    return 0;
}

static const struct chart_format png_format = {.write = write_png, .slow = true};
static const struct chart_format json_format = {.write = write_json};
static const struct chart_format csv_format = {.write = write_csv};

static bool is_set(const struct request *request, const char *name)
{
    const char *value = parameter(request, name);

    return value && strcmp(value, "0") != 0;
}

static int read_size(const struct request *request, struct view_graph *look, struct error *error)
{
    static const unsigned sizes[][2] = {{400, 100}, {200, 65},  {300, 95}, {480, 150},
                                        {650, 300}, {900, 450}, {220, 95}};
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
    int stacked = parameter_choice(request, "gtype", "line stack", error);

    if (stacked < 0 || span_read(request, &span_names, &chart->span, error) < 0 ||
        read_size(request, &chart->look, error) < 0 ||
        read_limits(request, &chart->look, error) < 0)
        return -1;
    /* One metric alone is drawn as an area. */
    chart->stacked = stacked || (!parameter(request, "gtype") && !is_set(request, "aggregate"));
    chart->points = chart->format == &png_format ? chart->look.width : EXPORTED_POINTS;
    if (title || metric_title)
        snprintf(chart->title, sizeof chart->title, "%s", title ? title : metric_title);
    if (units)
        snprintf(chart->units, sizeof chart->units, "%s", units);
    return 0;
}

int serve_graph_php(const struct api *api, struct request *request, struct error *error)
{
    const struct chart_format *format = is_set(request, "json")  ? &json_format
                                        : is_set(request, "csv") ? &csv_format
                                                                 : &png_format;
    struct chart *chart = chart_create(api->view, format);

    if (!chart)
        return error_no_memory(error);
    if (read_chart(request, chart, error) < 0) {
        chart_destroy(chart);
        return -1;
    }
    return plan_answer(api, request, &plan_names, chart, error);
}
