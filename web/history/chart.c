#include "history/chart.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* In values, as a point is: what it costs to read a curve at all. */
enum { FETCH_COST = 1000 };

struct chart *chart_create(const struct view *view, const struct chart_format *format)
{
    struct chart *chart = calloc(1, sizeof *chart);

    if (chart) {
        chart->view = view;
        chart->format = format;
    }
    return chart;
}

void chart_destroy(void *context)
{
    struct chart *chart = context;

    if (!chart)
        return;
    for (size_t i = 0; i < chart->curve_count; i++) {
        pack_release(&chart->curves[i].texts);
        free(chart->curves[i].values);
    }
    free(chart);
}

int chart_add(struct chart *chart, const struct curve *curve, struct error *error)
{
    if (chart->matched++ >= MOST_CURVES)
        return 0;

    struct curve *copy = &chart->curves[chart->curve_count++];
    const char **texts[] = {&copy->label, &copy->cluster, &copy->host, &copy->metric, &copy->units};
    const size_t text_count = sizeof texts / sizeof *texts;

    *copy = *curve;
    copy->chart = chart;
    for (size_t i = 0; i < text_count; i++)
        if (*texts[i])
            string_list_add(&copy->texts, *texts[i]);
    if (copy->texts.failed)
        return error_no_memory(error);
    const char *next = (const char *)copy->texts.data;
    for (size_t i = 0; i < text_count; i++) {
        if (*texts[i]) {
            *texts[i] = next;
            next += strlen(next) + 1;
        }
    }
    return 0;
}

static double *resampled(struct timing from, const double *values, struct timing to, bool maxima)
{
    double *out = reallocarray(NULL, to.count, sizeof *out);

    if (out)
        resample(from, values, to, out, maxima);
    return out;
}

static int align_curves(struct chart *chart)
{
    int64_t step = 1;

    for (size_t i = 0; i < chart->curve_count; i++)
        step = MAX(step, chart->curves[i].timing.step);
    chart->timing = timing_fit(chart->span, step, chart->points);
    for (size_t i = 0; i < chart->curve_count; i++) {
        struct curve *curve = &chart->curves[i];
        double *values = resampled(curve->timing, curve->values, chart->timing, chart->maxima);

        if (!values)
            return -1;
        free(curve->values);
        curve->values = values;
    }
    return 0;
}

static int render(void *context, struct reply *reply, struct error *error)
{
    struct chart *chart = context;

    if (align_curves(chart) < 0)
        return error_no_memory(error);
    if (chart->derive)
        chart->derive(chart);
    return chart->format->write(chart, reply, error);
}

static void count_down(struct chart *chart)
{
    static const struct renderer quick = {render, chart_destroy, .slow = false};
    static const struct renderer slow = {render, chart_destroy, .slow = true};
    enum { MOST_QUICK_VALUES = 20000 };

    if (--chart->outstanding)
        return;
    if (chart->failure_code) {
        request_fail(chart->request, chart->failure_code, chart->failure.text);
        chart_destroy(chart);
        return;
    }
    bool is_large = chart->curve_count * chart->points > MOST_QUICK_VALUES;
    request_render(chart->request, chart->format->slow || is_large ? &slow : &quick, chart);
}

static void note_failure(struct curve *curve, int code, const char *why)
{
    curve->chart->failure_code = code;
    error_set(&curve->chart->failure, code, "cannot read the history of %s: %s", curve->metric,
              why);
}

/* Keeps no more than was asked for, since an archive may hold far more. */
static int keep(struct curve *curve, const struct view_history *history)
{
    const struct chart *chart = curve->chart;
    const struct timing fetched = {history->start, history->step, history->count};

    curve->timing = timing_fit(chart->span, history->step, chart->points);
    curve->values = resampled(fetched, history->values, curve->timing, chart->maxima);
    if (!curve->values || !curve->per_host || !history->hosts)
        return curve->values ? 0 : -1;

    double *hosts = resampled(fetched, history->hosts, curve->timing, chart->maxima);
    if (!hosts)
        return -1;
    for (size_t i = 0; i < curve->timing.count; i++)
        curve->values[i] = hosts[i] > 0 ? curve->values[i] / hosts[i] : NAN;
    free(hosts);
    return 0;
}

static void on_fetched(void *context, const struct view_history *history, const char *failure)
{
    struct curve *curve = context;

    if (failure)
        note_failure(curve, EIO, failure);
    else if (history->count && keep(curve, history) < 0)
        note_failure(curve, ENOMEM, strerror(ENOMEM));
    count_down(curve->chart);
}

void chart_answer(struct chart *chart, struct request *request)
{
    const struct view *view = chart->view;

    if (request_admit(request, chart->curve_count * (chart->points + FETCH_COST), &chart->failure) <
        0) {
        request_fail(request, errno, chart->failure.text);
        chart_destroy(chart);
        return;
    }
    chart->request = request;
    chart->outstanding = 1;
    for (size_t i = 0; i < chart->curve_count && !chart->failure_code; i++) {
        struct curve *curve = &chart->curves[i];
        const struct view_query query = {{curve->cluster, curve->host},
                                         curve->metric,
                                         chart->span.start,
                                         chart->span.end,
                                         chart->points,
                                         chart->maxima};

        chart->outstanding++;
        if (view->fetch(view->context, &query, on_fetched, curve) < 0) {
            chart->outstanding--;
            note_failure(curve, errno == EAGAIN ? EAGAIN : EIO, strerror(errno));
        }
    }
    count_down(chart);
}
