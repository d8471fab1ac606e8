/* /api/v1/history. */
#include "base/json.h"
#include "history/csv.h"
#include "history/plan.h"
#include "http/parameter.h"

enum { USUAL_POINTS = 500, USUAL_CURVES = 100 };

static const struct plan_parameters names = {
    .place = {"cluster", "host", "host_regex"},
    .metric = "metric",
    .metric_pattern = "metric_regex",
    .selector = "select",
    .report = "report",
    .view = "view",
    .item = "item",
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
    return json_pack("{so so so so so so sb so}", "label", json_of_text(curve->label), "cluster",
                     json_of_text(curve->cluster), "host", json_of_text(curve->host), "metric",
                     json_of_text(curve->metric), "labels",
                     curve->labels ? json_incref(curve->labels) : json_object(), "units",
                     json_of_text(curve->units), "stacked", curve->stacked, "values", values);
}

/* A curve at a time, since JSON in memory takes ten times the room of its text. */
static int write_json(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    text_format(&reply->body,
                "{\"start\":%lld,\"end\":%lld,\"step\":%lld,\"matched\":%zu,\"title\":",
                (long long)chart->span.start, (long long)chart->span.end,
                (long long)chart->timing.step, chart->curves.count + chart->left_out);
    reply_add_json(reply, json_of_text(chart->title));
    if (chart->has_uncounted)
        text_add(&reply->body, ",\"uncounted\":true");
    if (chart->unweighted_until)
        text_format(&reply->body, ",\"unweighted_until\":%lld", (long long)chart->unweighted_until);
    text_add(&reply->body, ",\"times\":");
    reply_add_json(reply, list_times(chart->timing));
    text_add(&reply->body, ",\"series\":[");
    ARRAY_EACH (curve, &chart->curves) {
        text_add(&reply->body, curve == chart->curves.items ? "" : ",");
        reply_add_json(reply, describe_curve(curve, chart->timing.count));
    }
    text_add(&reply->body, "]}\n");
    return 0;
}

static int write_csv(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    csv_write(chart, &(struct csv_style){"time", "", .full_headings = false}, reply);
    return 0;
}

static int write_sheet(const struct chart *chart, struct reply *reply, UNUSED struct error *error)
{
    csv_write(chart, &(struct csv_style){"time", "", .full_headings = true}, reply);
    return 0;
}

int serve_history(const struct api *api, struct request *request, struct error *error)
{
    static const struct chart_format formats[] = {{.write = write_json},
                                                  {.write = write_csv, .is_whole = true},
                                                  {.write = write_sheet, .is_whole = true}};
    const int format = parameter_choice(request, "format", "json csv sheet", error);
    long long points = USUAL_POINTS, limit = format == 0 ? USUAL_CURVES : MOST_CURVES;
    int maxima;
    struct span span;

    if (format < 0 || (maxima = parameter_choice(request, "reduce", "mean max", error)) < 0 ||
        parameter_integer(request, "points", 1, MOST_POINTS, &points, error) < 0 ||
        parameter_integer(request, "limit", 1, MOST_CURVES, &limit, error) < 0 ||
        span_read(request, &API_SPAN, &span, error) < 0)
        return -1;

    struct chart *chart = chart_create(api->view, &formats[format]);
    if (!chart)
        return error_no_memory(error);
    chart->span = span;
    chart->points = (unsigned)points;
    chart->most_curves = (size_t)limit;
    chart->maxima = maxima;
    return plan_answer(api, request, &names, chart, error);
}
