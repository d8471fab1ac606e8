#include "history/plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "history/report.h"
#include "http/parameter.h"
#include "select/pattern.h"
#include "select/walk.h"

struct plan {
    struct chart *chart;
    const struct plan_parameters *names;
    char cluster[MODEL_NAME_SIZE];
    const char *hosts[MOST_CURVES];
    const char *metrics[MOST_CURVES];
    int host_count, metric_count;
    bool any_host; /* that a walk comes to */
    struct pattern *metric_pattern;
};

static void release_plan(void *state)
{
    struct plan *plan = state;

    chart_destroy(plan->chart);
    pattern_destroy(plan->metric_pattern);
    free(plan);
}

static void answer(void *state, struct request *request)
{
    struct plan *plan = state;

    chart_answer(plan->chart, request);
    plan->chart = NULL;
    release_plan(plan);
}

static void name_chart(struct plan *plan, const char *host, const char *subject)
{
    struct chart *chart = plan->chart;
    const char *summary = *plan->cluster ? plan->cluster : chart->view->grid_name;

    if (!*chart->title)
        snprintf(chart->title, sizeof chart->title, "%.250s %.250s", host ? host : summary,
                 subject);
}

static bool has_many_hosts(const struct plan *plan)
{
    return plan->any_host || plan->host_count > 1;
}

/* A label says only what tells its curve from the others. */
static int add_curve(struct plan *plan, struct view_place place, const char *metric,
                     const char *units, struct error *error)
{
    const bool by_host = has_many_hosts(plan);
    const bool by_metric = !by_host || plan->metric_pattern || plan->metric_count > 1;
    char label[2 * MODEL_NAME_SIZE];
    const struct curve curve = {.label = label,
                                .cluster = place.cluster,
                                .host = place.host,
                                .metric = metric,
                                .units = units,
                                .stacked = plan->chart->stacked};

    snprintf(label, sizeof label, "%s%s%.255s", by_host ? place.host : "",
             by_host && by_metric ? " " : "", by_metric ? metric : "");
    name_chart(plan, by_host ? NULL : place.host, metric);
    return chart_add(plan->chart, &curve, error);
}

static int add_series(struct plan *plan, const struct series *series, struct error *error)
{
    const struct metadata *metadata = series->metadata;
    const struct view_place place = {series->host->cluster->name, series->host->name};
    const bool is_rate = metadata->slope == SLOPE_POSITIVE || metadata->slope == SLOPE_DERIVATIVE;
    char units[MODEL_NAME_SIZE];

    if (metadata->type == METRIC_STRING)
        return 0;
    snprintf(units, sizeof units, "%.200s%s", metadata->units, is_rate ? "/sec" : "");
    return add_curve(plan, place, metadata->name, units, error);
}

static int add_host(void *state, const struct host *host, UNUSED double now, struct error *error)
{
    struct plan *plan = state;
    const struct view_place place = {host->cluster->name, host->name};
    const struct series *series;
    int result = 0;

    pattern_begin_host(plan->metric_pattern);
    for (int i = 0; result == 0 && i < plan->metric_count; i++) {
        if ((series = lookup_series(host, plan->metrics[i])))
            result = add_series(plan, series, error);
        else if (!plan->any_host) /* it may have expired, and left its history */
            result = add_curve(plan, place, plan->metrics[i], "", error);
    }
    for (size_t at = 0;
         result == 0 && plan->metric_pattern && (series = host_next_series(host, &at));)
        if ((result = pattern_match(plan->metric_pattern, series->metadata->name, error)) > 0)
            result = add_series(plan, series, error);
    return result;
}

static int add_named_hosts(struct plan *plan, struct error *error)
{
    for (int i = 0; i < plan->host_count; i++) {
        const struct host *host = lookup_host(plan->chart->view->model, plan->cluster,
                                              plan->names->place.host, plan->hosts[i], error);

        if (!host || add_host(plan, host, 0, error) < 0)
            return -1;
    }
    return 0;
}

struct units_search {
    const char *metric;
    char units[MODEL_NAME_SIZE];
};

static void note_units(void *context, const struct view_sum *sum)
{
    struct units_search *search = context;

    if (strcmp(sum->metric, search->metric) == 0)
        snprintf(search->units, sizeof search->units, "%s", sum->units);
}

static int add_summaries(struct plan *plan, struct error *error)
{
    const struct view *view = plan->chart->view;
    const struct view_place place = {*plan->cluster ? plan->cluster : NULL, NULL};

    for (int i = 0; i < plan->metric_count; i++) {
        struct units_search search = {.metric = plan->metrics[i]};

        view->each_sum(view->context, place.cluster, note_units, &search);
        if (add_curve(plan, place, search.metric, search.units, error) < 0)
            return -1;
    }
    return 0;
}

static int add_report(struct plan *plan, const struct request *request, struct error *error)
{
    const struct plan_parameters *names = plan->names;
    struct view_place place = {*plan->cluster ? plan->cluster : NULL, NULL};
    int report = parameter_choice(request, names->report, names->reports, error);

    if (report < 0)
        return -1;
    if (plan->host_count > 1)
        return error_set(error, EINVAL, "%s: a report is of one host", names->place.host);
    if (plan->host_count) {
        const struct host *host = lookup_host(plan->chart->view->model, plan->cluster,
                                              names->place.host, plan->hosts[0], error);
        if (!host)
            return -1;
        place = (struct view_place){host->cluster->name, host->name};
    }
    const char *title = report_add(plan->chart, report, place, error);
    if (!title)
        return -1;
    name_chart(plan, place.host, title);
    return 0;
}

/* Adds the curves that can be found at once, or else sets `any_host`. */
static int read_plan(struct plan *plan, const struct request *request, struct error *error)
{
    const struct plan_parameters *names = plan->names;

    if (lookup_member(plan->chart->view, request, names->place.cluster, plan->cluster, error) < 0 ||
        (plan->host_count =
             parameter_list(request, names->place.host, plan->hosts, MOST_CURVES, error)) < 0 ||
        (plan->metric_count =
             parameter_list(request, names->metric, plan->metrics, MOST_CURVES, error)) < 0 ||
        pattern_read(request, names->metric_pattern, &plan->metric_pattern, error) < 0)
        return -1;

    if (parameter(request, names->report))
        return add_report(plan, request, error);
    if (!plan->metric_count && !plan->metric_pattern)
        return error_set(error, EINVAL, "%s: this parameter, %s or %s is required", names->metric,
                         names->metric_pattern, names->report);
    if (plan->host_count)
        return add_named_hosts(plan, error);
    plan->any_host = plan->metric_pattern || parameter(request, names->place.host_pattern);
    return plan->any_host ? 0 : add_summaries(plan, error);
}

int plan_answer(const struct api *api, struct request *request, const struct plan_parameters *names,
                struct chart *chart, struct error *error)
{
    static const struct walker walker = {add_host, answer, release_plan, KEEPS_LITTLE};
    struct plan *plan = calloc(1, sizeof *plan);

    if (!plan) {
        chart_destroy(chart);
        return error_no_memory(error);
    }
    plan->chart = chart;
    plan->names = names;
    if (read_plan(plan, request, error) < 0) {
        release_plan(plan);
        return -1;
    }
    if (plan->any_host)
        return walk_start(api->walks, request, &names->place, &walker, plan, error);
    answer(plan, request);
    return 0;
}
