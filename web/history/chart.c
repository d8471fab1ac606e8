#include "history/chart.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "history/shape.h"

/* In values, as a point is: what it costs to read a curve at all. */
enum { FETCH_COST = 1000 };

struct chart *chart_create(const struct view *view, const struct chart_format *format)
{
    struct chart *chart = malloc(sizeof *chart);

    if (!chart)
        return NULL;
    *chart = (struct chart){.view = view, .format = format, .most_curves = MOST_CURVES, .scale = 1};
    snprintf(chart->grid_name, sizeof chart->grid_name, "%s", view->grid_name);
    return chart;
}

void curve_release(struct curve *curve)
{
    const char *texts[] = {curve->label,  curve->cluster, curve->host,
                           curve->metric, curve->units,   curve->source};

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        free((char *)texts[i]);
    json_decref(curve->labels);
    free(curve->values);
}

void chart_destroy(void *context)
{
    struct chart *chart = context;

    if (!chart)
        return;
    ARRAY_EACH (curve, &chart->curves)
        curve_release(curve);
    array_release(&chart->curves);
    free(chart);
}

bool chart_admit(struct chart *chart, size_t fetches)
{
    const size_t total = chart->curves.count + fetches;
    const bool fits = !chart->left_out && chart->curves.count - chart->parts < chart->most_curves &&
                      total <= MOST_FETCHES && total * chart->points <= MOST_CHART_POINTS;

    chart->left_out += !fits;
    return fits;
}

int chart_add(struct chart *chart, const struct curve *curve, struct error *error)
{
    struct curve copy = *curve;
    const char **texts[] = {&copy.label,  &copy.cluster, &copy.host,
                            &copy.metric, &copy.units,   &copy.source};
    bool failed = false;

    copy.chart = chart;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        failed |= *texts[i] && !(*texts[i] = strdup(*texts[i]));
    if (failed || array_push(&chart->curves, copy) < 0) {
        curve_release(&copy);
        return error_no_memory(error);
    }
    chart->parts += curve->is_part;
    return 0;
}

int curve_set_text(const char **text, const char *format, ...)
{
    va_list arguments;
    char *made;

    va_start(arguments, format);
    const int length = vasprintf(&made, format, arguments);
    va_end(arguments);
    if (length < 0)
        return -1;
    free((char *)*text);
    *text = made;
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

    ARRAY_EACH (curve, &chart->curves)
        step = MAX(step, curve->timing.step);
    chart->timing = timing_fit(chart->span, step, chart->points);
    ARRAY_EACH (curve, &chart->curves) {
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

    if (align_curves(chart) < 0 || chart_shape(chart) < 0)
        return error_no_memory(error);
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
    bool is_large = chart->curves.count * chart->points > MOST_QUICK_VALUES;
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
    if (!curve->values || curve->shows == SHOWS_SUM || !history->hosts)
        return curve->values ? 0 : -1;

    double *hosts = resampled(fetched, history->hosts, curve->timing, chart->maxima);
    if (!hosts)
        return -1;
    for (size_t i = 0; i < curve->timing.count; i++)
        if (curve->shows == SHOWS_HOSTS)
            curve->values[i] = hosts[i];
        else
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

static int check_size(struct chart *chart, struct request *request)
{
    const size_t fitting = chart->curves.count - chart->parts;

    if (chart->left_out && chart->format->is_whole)
        return error_set(&chart->failure, EINVAL,
                         "%zu%s curves match, and only %zu fit in this answer; ask for some hosts "
                         "or metrics at a time",
                         fitting + chart->left_out, chart->has_uncounted ? " or more" : "",
                         fitting);
    return request_admit(request, chart->curves.count * (chart->points + FETCH_COST),
                         &chart->failure);
}

void chart_answer(struct chart *chart, struct request *request)
{
    const struct view *view = chart->view;

    if (check_size(chart, request) < 0) {
        request_fail(request, errno, chart->failure.text);
        chart_destroy(chart);
        return;
    }
    chart->request = request;
    chart->outstanding = 1;
    for (size_t i = 0; i < chart->curves.count && !chart->failure_code; i++) {
        struct curve *curve = &chart->curves.items[i];
        const struct view_query query = {{curve->cluster, curve->host},
                                         curve->source ? curve->source : curve->metric,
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
