/* The half of a plan that runs off the loop: hosts and metrics of which only RRDs are left, and
 * reports from files. */
#include "history/plan_private.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/string_list.h"
#include "history/report.h"
#include "saved/saved.h"

/* A file may be this far behind its samples. */
enum { UNWRITTEN_SECONDS = 3600 };

struct search {
    struct plan *plan;
    const struct view_archive *archive;
    json_t *present; /* the set of the chart's series */
};

/* Returns whether the series is new to the set, or -1. */
static int note_series(const struct search *search, struct view_place place, const char *metric)
{
    struct pack key = {0};

    string_list_add_all(&key, place.host, place.cluster, metric, NULL);
    for (size_t i = 0; !key.failed && search->archive->lower_case_hosts && key.data[i]; i++)
        key.data[i] = (uint8_t)tolower(key.data[i]);

    const size_t before = json_object_size(search->present);
    const bool failed =
        key.failed ||
        json_object_setn_new_nocheck(search->present, (char *)key.data, key.size, json_true()) < 0;
    pack_release(&key);
    return failed ? -1 : json_object_size(search->present) > before;
}

/* Unless the chart has it, or its file ended before the chart starts. */
static int add_stored(const struct search *search, struct view_place place, const char *metric,
                      struct error *error)
{
    struct chart *chart = search->plan->chart;
    const int is_new = note_series(search, place, metric);
    const struct curve curve = {
        .cluster = place.cluster, .host = place.host, .metric = metric, .optional = true};

    if (is_new <= 0)
        return is_new < 0 ? error_no_memory(error) : 0;

    const int64_t written = stored_written(search->archive, place, metric);
    if (written < 0 || written + UNWRITTEN_SECONDS < chart->span.start || !chart_admit(chart, 1))
        return 0;
    return plan_add_curve(search->plan, curve, metric, error);
}

static int add_matching(const struct search *search, struct view_place place, struct error *error)
{
    struct pattern *pattern = search->plan->metric_pattern;
    struct pack metrics = {0};
    int result = pattern ? stored_list(search->archive, place, &metrics, error) : 0;
    const struct string_list names = string_list_of(&metrics);

    pattern_begin_host(pattern);
    STRING_LIST_EACH (metric, names)
        if (result == 0 && (result = pattern_match(pattern, metric, error)) > 0)
            result = add_stored(search, place, metric, error);
    pack_release(&metrics);
    return result;
}

static int add_any_host(void *state, struct view_place place, struct error *error)
{
    const struct search *search = state;

    for (int i = 0; i < search->plan->metric_count; i++)
        if (add_stored(search, place, search->plan->metrics[i], error) < 0)
            return -1;
    return add_matching(search, place, error);
}

/* Notes the live series, whether they fit in the chart or not. */
static int note_live(const struct search *search)
{
    const struct string_list left_out = string_list_of(&search->plan->left_out);
    const char *texts[3];
    size_t count = 0;
    bool failed = false;

    ARRAY_EACH (curve, &search->plan->chart->curves)
        failed |= note_series(search, (struct view_place){curve->cluster, curve->host},
                              curve->metric) < 0;
    STRING_LIST_EACH (text, left_out) {
        texts[count++ % 3] = text;
        if (count % 3 == 0)
            failed |= note_series(search, (struct view_place){texts[0], texts[1]}, texts[2]) < 0;
    }
    return failed ? -1 : 0;
}

static int add_by_pattern(struct plan *plan, const struct view_archive *archive,
                          struct error *error)
{
    struct search search = {plan, archive, json_object()};
    int result = note_live(&search) < 0 ? error_no_memory(error) : 0;

    if (result == 0 && plan->any_host)
        result = stored_each_host(archive, plan->cluster, plan->host_pattern, add_any_host, &search,
                                  error);
    ARRAY_EACH (name, &plan->found)
        if (result == 0)
            result = add_matching(&search, (struct view_place){name->cluster, name->host}, error);
    json_decref(search.present);
    return result;
}

static int add_unheard_host(struct plan *plan, const char *wanted, struct host_name *found,
                            struct error *error)
{
    if (stored_find_host(plan->chart->view->archive, plan->cluster, plan->names->place.host, wanted,
                         found, error) < 0)
        return -1;
    for (int i = 0; !plan->report && i < plan->metric_count; i++) {
        const struct curve curve = {.cluster = found->cluster,
                                    .host = found->host,
                                    .metric = plan->metrics[i],
                                    .unheard = true};

        if (chart_admit(plan->chart, 1) && plan_add_curve(plan, curve, curve.metric, error) < 0)
            return -1;
    }
    return 0;
}

static int add_report(struct plan *plan, struct error *error)
{
    const struct report *usual = plan->item ? NULL : report_named(plan->report);
    const struct string_list folders = plan->api->view_folders;
    struct chart *chart = plan->chart;

    if (usual)
        return report_add(chart, usual, plan_place(plan), error);

    json_t *saved = plan->item ? saved_item(folders, plan->view, plan->item, error)
                               : saved_report(folders, plan->report, error);
    const int result = saved ? report_add_saved(chart, saved, plan_place(plan), error) : -1;
    if (result < 0)
        error_prefix(error, "%s: ", plan->item ? plan->names->item : plan->names->report);
    else if (plan->item && !*chart->title)
        snprintf(chart->title, sizeof chart->title, "%s", chart->subject);
    json_decref(saved);
    return result;
}

static int refuse_unknown(const struct plan *plan, struct error *error)
{
    ARRAY_EACH (curve, &plan->chart->curves) {
        const struct view_place place = {curve->cluster, curve->host};

        if (curve->unheard && stored_written(plan->chart->view->archive, place, curve->metric) < 0)
            return error_set(error, ENOENT, "%s: %s has no history of \"%.255s\"",
                             plan->names->metric, place.host ? place.host : "the summary",
                             curve->metric);
    }
    return 0;
}

int plan_search_disk(struct plan *plan, struct error *error)
{
    const struct view_archive *archive = plan->chart->view->archive;

    if (plan->unheard_cluster &&
        stored_find_cluster(archive, plan->names->place.cluster, plan->unheard_cluster,
                            plan->cluster, error) < 0)
        return -1;
    for (size_t i = 0; i < plan->found.count; i++)
        if (!*plan->found.items[i].host &&
            add_unheard_host(plan, plan->hosts[i], &plan->found.items[i], error) < 0)
            return -1;
    if (plan->report || plan->item)
        return add_report(plan, error);
    if (archive && (plan->any_host || plan->metric_pattern) &&
        add_by_pattern(plan, archive, error) < 0)
        return -1;
    return plan->names->refuses_unknown ? refuse_unknown(plan, error) : 0;
}
