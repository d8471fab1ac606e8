#include "history/plan_private.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/metric.h"
#include "base/offload.h"
#include "history/report.h"
#include "http/parameter.h"
#include "select/walk.h"

/* With more live curves left out than this, the disk is not searched just to count others. */
enum { MOST_REMEMBERED = 10000 };

static void release_plan(void *state)
{
    struct plan *plan = state;

    chart_destroy(plan->chart);
    pattern_destroy(plan->host_pattern);
    pattern_destroy(plan->metric_pattern);
    selectors_release(&plan->selectors);
    array_release(&plan->found);
    pack_release(&plan->left_out);
    free(plan);
}

struct view_place plan_place(const struct plan *plan)
{
    if (plan->found.count)
        return (struct view_place){plan->found.items->cluster, plan->found.items->host};
    return (struct view_place){*plan->cluster ? plan->cluster : NULL, NULL};
}

/* A label says only what tells its curve from the others. */
int plan_add_curve(struct plan *plan, struct curve curve, const char *subject, struct error *error)
{
    const struct selectors *selectors = &plan->selectors;
    const bool by_host = plan->any_host || plan->host_count > 1;
    const bool by_metric = !by_host || plan->metric_pattern ||
                           plan->metric_count + selectors->count > 1 ||
                           (selectors->count && !selectors->items[0]->aggregation);
    char label[2 * MODEL_NAME_SIZE];

    snprintf(label, sizeof label, "%s%s%.255s", by_host ? curve.host : "",
             by_host && by_metric ? " " : "", by_metric ? subject : "");
    curve.label = label;
    curve.stacked = plan->chart->stacked;
    return chart_add(plan->chart, &curve, error);
}

/* Remembers what does not fit, so that its file is not counted as one more curve. */
static bool admit(struct plan *plan, struct view_place place, const char *metric)
{
    if (chart_admit(plan->chart, 1))
        return true;
    if (place.host && plan->chart->left_out <= MOST_REMEMBERED)
        string_list_add_all(&plan->left_out, place.cluster, place.host, metric, NULL);
    return false;
}

static int add_metric(struct plan *plan, struct view_place place, const struct metadata *metadata,
                      struct error *error)
{
    char units[MODEL_NAME_SIZE];

    if (metadata->type == METRIC_STRING || !admit(plan, place, metadata->name))
        return 0;
    return plan_add_curve(plan,
                          (struct curve){.cluster = place.cluster,
                                         .host = place.host,
                                         .metric = metadata->name,
                                         .units = metric_level_units(metadata, units),
                                         .labels = metric_labels(metadata)},
                          metadata->name, error);
}

/* It may have expired, and left its history. */
static int add_unheard(struct plan *plan, struct view_place place, const char *metric,
                       struct error *error)
{
    const struct curve curve = {
        .cluster = place.cluster, .host = place.host, .metric = metric, .unheard = true};

    plan->needs_disk |= plan->names->refuses_unknown;
    return admit(plan, place, metric) ? plan_add_curve(plan, curve, metric, error) : 0;
}

/* The metrics that a selector takes at one place. */
struct selection {
    const struct selector *selector;
    ARRAY(const struct metadata *) metrics;
    bool failed;
};

static int add_selection(struct plan *plan, struct view_place place, struct selection *selection,
                         struct error *error)
{
    const struct selector *selector = selection->selector;
    const bool is_joined = selector->aggregation != AGGREGATE_NONE;
    int result = selection->failed ? error_no_memory(error) : 0;
    char units[MODEL_NAME_SIZE];

    if (is_joined && selection->metrics.count &&
        !chart_admit(plan->chart, selection->metrics.count))
        selection->metrics.count = 0;
    for (size_t i = 0; result == 0 && i < selection->metrics.count; i++) {
        const struct metadata *metadata = selection->metrics.items[i];
        const struct curve part = {.cluster = place.cluster,
                                   .host = place.host,
                                   .metric = selector->text,
                                   .source = metadata->name,
                                   .units = selector->aggregation == AGGREGATE_COUNT
                                                ? ""
                                                : metric_level_units(metadata, units),
                                   .is_part = i > 0,
                                   .aggregation = selector->aggregation};

        result = is_joined ? plan_add_curve(plan, part, selector->text, error)
                           : add_metric(plan, place, metadata, error);
    }
    array_release(&selection->metrics);
    return result;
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
            result = add_metric(plan, place, series->metadata, error);
        else if (!plan->any_host)
            result = add_unheard(plan, place, plan->metrics[i], error);
    }
    for (size_t at = 0;
         result == 0 && plan->metric_pattern && (series = host_next_series(host, &at));)
        if ((result = pattern_match(plan->metric_pattern, series->metadata->name, error)) > 0)
            result = add_metric(plan, place, series->metadata, error);
    for (int i = 0; result == 0 && i < plan->selectors.count; i++) {
        struct selection selection = {.selector = plan->selectors.items[i]};

        for (size_t at = 0; (series = selector_next(selection.selector, host, &at));)
            selection.failed |= array_push(&selection.metrics, series->metadata) < 0;
        result = add_selection(plan, place, &selection, error);
    }
    return result;
}

struct sum_search {
    const char *metric;
    const struct metadata *found;
};

static void compare_sum(void *context, const struct view_sum *sum)
{
    struct sum_search *search = context;

    if (lookup_means(search->metric, sum->metadata->name))
        search->found = sum->metadata;
}

static const struct metadata *find_sum(const struct view *view, const char *member,
                                       const char *metric)
{
    struct sum_search search = {.metric = metric};

    view->each_sum(view->context, member, compare_sum, &search);
    return search.found;
}

static void select_sum(void *context, const struct view_sum *sum)
{
    struct selection *selection = context;

    if (selector_matches(selection->selector, sum->metadata))
        selection->failed |= array_push(&selection->metrics, sum->metadata) < 0;
}

static int add_summaries(struct plan *plan, struct error *error)
{
    const struct view *view = plan->chart->view;
    const struct view_place place = plan_place(plan);
    int result = 0;

    for (int i = 0; result == 0 && i < plan->metric_count; i++) {
        const struct metadata *metadata = find_sum(view, place.cluster, plan->metrics[i]);

        result = metadata ? add_metric(plan, place, metadata, error)
                          : add_unheard(plan, place, plan->metrics[i], error);
    }
    for (int i = 0; result == 0 && i < plan->selectors.count; i++) {
        struct selection selection = {.selector = plan->selectors.items[i]};

        /* The highest of the cluster's sums would pass for that of its hottest GPU. */
        if (selection.selector->aggregation > AGGREGATE_SUM)
            return error_set(error, EINVAL, "%s: a summary has only sums; name hosts, or give %s",
                             plan->names->selector, plan->names->place.host_pattern);
        view->each_sum(view->context, place.cluster, select_sum, &selection);
        result = add_selection(plan, place, &selection, error);
    }
    return result;
}

static int add_named_hosts(struct plan *plan, struct error *error)
{
    if (array_extend(&plan->found, (size_t)plan->host_count) < 0)
        return error_no_memory(error);
    for (int i = 0; i < plan->host_count; i++) {
        struct host_name *found = &plan->found.items[i];
        const struct host *host =
            lookup_host(plan->chart->view->model, plan->cluster, "", plan->hosts[i], NULL);

        plan->needs_disk |= !host;
        if (!host)
            continue;
        snprintf(found->cluster, sizeof found->cluster, "%s", host->cluster->name);
        snprintf(found->host, sizeof found->host, "%s", host->name);
        if (!plan->report && add_host(plan, host, 0, error) < 0)
            return -1;
    }
    return 0;
}

static int read_plan(struct plan *plan, struct error *error)
{
    const struct plan_parameters *names = plan->names;
    const struct request *request = plan->request;

    if (lookup_member(plan->chart->view, request, names->place.cluster, plan->cluster, NULL) < 0) {
        plan->unheard_cluster = parameter(request, names->place.cluster);
        snprintf(plan->cluster, sizeof plan->cluster, "%s", plan->unheard_cluster);
    }
    plan->report = parameter(request, names->report);
    plan->view = parameter(request, names->view);
    plan->item = plan->view ? parameter(request, names->item) : NULL;
    if ((plan->host_count =
             parameter_list(request, names->place.host, plan->hosts, MOST_NAMED, error)) < 0 ||
        (plan->metric_count =
             parameter_list(request, names->metric, plan->metrics, MOST_NAMED, error)) < 0 ||
        pattern_read(request, names->place.host_pattern, &plan->host_pattern, error) < 0 ||
        pattern_read(request, names->metric_pattern, &plan->metric_pattern, error) < 0 ||
        selectors_read(request, names->selector, &plan->selectors, error) < 0)
        return -1;
    if (plan->report && plan->host_count > 1)
        return error_set(error, EINVAL, "%s: a report is of one host", names->place.host);
    if (plan->report || plan->item)
        return 0;

    const char *subject = plan->metric_count      ? plan->metrics[0]
                          : plan->selectors.count ? plan->selectors.items[0]->text
                                                  : parameter(request, names->metric_pattern);
    if (!subject)
        return error_set(
            error, EINVAL,
            "%s: this parameter, or another that names metrics or a report, is required",
            names->metric);
    snprintf(plan->chart->subject, sizeof plan->chart->subject, "%.200s%s", subject,
             plan->metric_count + plan->selectors.count > 1 ? " and others" : "");
    plan->any_host =
        !plan->host_count && (plan->metric_pattern || plan->host_pattern || names->every_host);
    plan->chart->sorted = plan->any_host || plan->metric_pattern;
    return 0;
}

static void note_lower_grid(void *state, const struct view_member *member)
{
    const struct plan *plan = state;

    plan->chart->has_lower_grid |=
        member->is_grid && (!*plan->cluster || strcmp(plan->cluster, member->name) == 0);
}

/* Adds the curves that need no walk over the hosts. */
static int add_live(struct plan *plan, struct error *error)
{
    const struct report *report = plan->report ? report_named(plan->report) : NULL;

    plan->needs_disk = plan->unheard_cluster || plan->item || (plan->report && !report) ||
                       plan->metric_pattern || (plan->any_host && plan->metric_count);
    if (plan->item)
        return 0;
    if (report && !plan->host_count)
        plan->chart->view->each_member(plan->chart->view->context, note_lower_grid, plan);
    if (plan->host_count && add_named_hosts(plan, error) < 0)
        return -1;
    if (report && !plan->needs_disk)
        return report_add(plan->chart, report, plan_place(plan), error);
    return plan->report || plan->host_count || plan->any_host ? 0 : add_summaries(plan, error);
}

/* A file does not hold its units, so they are those of a live metric of its name. */
static int learn_units(struct chart *chart)
{
    char units[MODEL_NAME_SIZE];
    const char *known = NULL;

    ARRAY_EACH (curve, &chart->curves) {
        if (curve->units)
            continue;
        if (!known || strcmp(known, curve->metric) != 0) {
            const struct metadata *metadata = find_sum(chart->view, NULL, known = curve->metric);

            *units = '\0';
            if (metadata)
                metric_level_units(metadata, units);
        }
        if (curve_set_text(&curve->units, "%s", units) < 0)
            return -1;
    }
    return 0;
}

static void answer(void *state, bool ran)
{
    struct plan *plan = state;

    if (plan->failure_code) {
        request_fail(plan->request, plan->failure_code, plan->failure.text);
    } else if (!ran || learn_units(plan->chart) < 0) {
        request_fail(plan->request, EAGAIN, "gmetad is stopping, or short of memory");
    } else {
        chart_answer(plan->chart, plan->request);
        plan->chart = NULL;
    }
    release_plan(plan);
}

static void search_disk(void *state)
{
    struct plan *plan = state;

    if (plan_search_disk(plan, &plan->failure) < 0)
        plan->failure_code = errno;
}

static void finish_live(void *state, UNUSED struct request *request)
{
    struct plan *plan = state;

    plan->chart->has_uncounted =
        plan->needs_disk && (plan->chart->left_out > MOST_REMEMBERED || plan->left_out.failed);
    if (!plan->needs_disk || plan->chart->has_uncounted)
        answer(plan, true);
    else if (offload_submit(plan->api->disk, search_disk, answer, plan) < 0)
        answer(plan, false);
}

int plan_answer(const struct api *api, struct request *request, const struct plan_parameters *names,
                struct chart *chart, struct error *error)
{
    static const struct walker walker = {add_host, finish_live, release_plan, KEEPS_LITTLE};
    struct plan *plan = malloc(sizeof *plan);

    if (!plan) {
        chart_destroy(chart);
        return error_no_memory(error);
    }
    *plan = (struct plan){.api = api, .names = names, .request = request, .chart = chart};
    if (read_plan(plan, error) < 0 || add_live(plan, error) < 0) {
        release_plan(plan);
        return -1;
    }
    if (plan->any_host && !plan->unheard_cluster)
        return walk_start(api->walks, request, &names->place, &walker, plan, error);
    finish_live(plan, request);
    return 0;
}
