/* /api/v1/history. */
#include "base/json.h"
#include "history/csv.h"
#include "history/plan.h"
#include "http/parameter.h"

enum { USUAL_POINTS = 500 };

static const struct plan_parameters names = {
    .place = {"cluster", "host", "host_regex"},
    .metric = "metric",
    .metric_pattern = "metric_regex",
    .report = "report",
    .reports = "cpu load memory network",
};

static json_t *list_times(struct timing timing)
{
    json_t *times = json_array();

    for (size_t i = 0; times && i < timing.count; i++)
        json_append(&times, json_integer(timing_end_of(timing, i)));
    return times;
}

static json_t *describe_curve(const struct curve *curve, size_t count)
{
    json_t *values = json_array();

    for (size_t i = 0; values && i < count; i++)
        json_append(&values, json_of_number(curve->values[i]));
    return json_pack("{so so so so so sb so}", "label", json_of_text(curve->label), "cluster",
                     json_of_text(curve->cluster), "host", json_of_text(curve->host), "metric",
                     json_of_text(curve->metric), "units", json_of_text(curve->units), "stacked",
                     curve->stacked, "values", values);
}

static int write_json(const struct chart *chart, struct reply *reply, struct error *error)
{
    json_t *series = json_array();

    for (size_t i = 0; i < chart->curve_count; i++)
        json_append(&series, describe_curve(&chart->curves[i], chart->timing.count));
    return reply_take_json(
        reply,
        json_pack("{sI sI sI sI so so}", "start", (json_int_t)chart->span.start, "end",
                  (json_int_t)chart->span.end, "step", (json_int_t)chart->timing.step, "matched",
                  (json_int_t)chart->matched, "times", list_times(chart->timing), "series", series),
        error);
}

static int write_csv(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    csv_write(chart, "time", "", reply);
    return 0;
}

int serve_history(const struct api *api, struct request *request, struct error *error)
{
    static const struct chart_format formats[] = {{.write = write_json}, {.write = write_csv}};
    long long points = USUAL_POINTS;
    int format, maxima;
    struct span span;

    if ((format = parameter_choice(request, "format", "json csv", error)) < 0 ||
        (maxima = parameter_choice(request, "reduce", "mean max", error)) < 0 ||
        parameter_integer(request, "points", 1, MOST_POINTS, &points, error) < 0 ||
        span_read(request, &API_SPAN, &span, error) < 0)
        return -1;

    struct chart *chart = chart_create(api->view, &formats[format]);
    if (!chart)
        return error_no_memory(error);
    chart->span = span;
    chart->points = (unsigned)points;
    chart->maxima = maxima;
    return plan_answer(api, request, &names, chart, error);
}
