#include "history/report.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "saved/saved.h"

enum { BLUE = 0x2563d9, ORANGE = 0xe08a00, GREEN = 0x0f9d76, PINK = 0xc9508f, SKY = 0x56b4e9 };
enum { GREY = 0x667085, PALE = 0xe4e7ec };

enum { MOST_PARTS = 6 };

struct part {
    const char *label;
    const char *metric;
    uint32_t color;
    bool stacked;
};

struct report {
    const char *name;
    const char *ganglia_name;
    const char *title;
    const char *units;
    bool is_cpu_share; /* a mean over CPUs, where the others are sums */
    void (*derive)(struct chart *chart);
    struct part parts[MOST_PARTS];
};

/* Ganglia has no metric for memory in use: it is the total, less the other layers. */
static void derive_used_memory(struct chart *chart)
{
    enum { USED, CACHED, BUFFERS, FREE };
    struct curve *curves = chart->curves.items;

    curve_set_text(&curves[USED].metric, "mem_used");
    for (size_t i = 0; i < chart->timing.count; i++) {
        double used = curves[USED].values[i] - curves[FREE].values[i];

        for (int layer = CACHED; layer <= BUFFERS; layer++)
            if (!isnan(curves[layer].values[i]))
                used -= curves[layer].values[i];
        curves[USED].values[i] = used < 0 ? 0 : used;
    }
}

static const struct report reports[] = {
    {.name = "cpu",
     .ganglia_name = "cpu_report",
     .title = "CPU",
     .units = "%",
     .is_cpu_share = true,
     .parts = {{"User", "cpu_user", BLUE, true},
               {"System", "cpu_system", ORANGE, true},
               {"Nice", "cpu_nice", GREEN, true},
               {"Wait", "cpu_wio", PINK, true},
               {"Steal", "cpu_steal", SKY, true},
               {"Idle", "cpu_idle", PALE, true}}},
    {.name = "load",
     .ganglia_name = "load_report",
     .title = "Load",
     .units = "",
     .parts = {{"1 min", "load_one", BLUE, true},
               {"Running", "proc_run", ORANGE, false},
               {"CPUs", "cpu_num", GREY, false}}},
    {.name = "memory",
     .ganglia_name = "mem_report",
     .title = "Memory",
     .units = "KB",
     .derive = derive_used_memory,
     .parts = {{"Used", "mem_total", BLUE, true},
               {"Cached", "mem_cached", ORANGE, true},
               {"Buffers", "mem_buffers", GREEN, true},
               {"Free", "mem_free", PALE, true},
               {"Total", "mem_total", GREY, false}}},
    {.name = "network",
     .ganglia_name = "network_report",
     .title = "Network",
     .units = "bytes/sec",
     .parts = {{"In", "bytes_in", BLUE, false}, {"Out", "bytes_out", ORANGE, false}}},
};

const struct report *report_named(const char *name)
{
    for (size_t i = 0; i < sizeof reports / sizeof *reports; i++)
        if (strcmp(name, reports[i].name) == 0 || strcmp(name, reports[i].ganglia_name) == 0)
            return &reports[i];
    return NULL;
}

/* Where the hosts were uneven, this replaces the plain mean that Ganglia's summaries give. */
static int add_weighted(struct chart *chart, struct curve curve, struct error *error)
{
    char name[64];

    snprintf(name, sizeof name, "%s" VIEW_WEIGHTED_SUFFIX, curve.metric);
    curve.source = name;
    curve.is_part = true;
    return chart_add(chart, &curve, error);
}

int report_add(struct chart *chart, const struct report *report, struct view_place place,
               struct error *error)
{
    chart->derive = report->derive;
    snprintf(chart->subject, sizeof chart->subject, "%s", report->title);
    for (size_t i = 0; i < MOST_PARTS && report->parts[i].label; i++) {
        const struct part *part = &report->parts[i];
        const struct curve curve = {.label = part->label,
                                    .cluster = place.cluster,
                                    .host = place.host,
                                    .metric = part->metric,
                                    .units = report->units,
                                    .color = part->color,
                                    .stacked = part->stacked,
                                    .shows = report->is_cpu_share ? SHOWS_MEAN : SHOWS_SUM};

        if (chart_add(chart, &curve, error) < 0 ||
            (report->is_cpu_share && !place.host && add_weighted(chart, curve, error) < 0))
            return -1;
    }
    return 0;
}

static bool belongs_at(const json_t *series, struct view_place place)
{
    const json_t *contexts = json_object_get(series, "contexts");
    const char *here = place.host ? "host" : place.cluster ? "cluster" : "meta";

    for (size_t i = 0; i < json_array_size(contexts); i++) {
        const char *context = json_string_value(json_array_get(contexts, i));

        if (context && strcmp(context, here) == 0)
            return true;
    }
    return !contexts;
}

static int add_saved_series(struct chart *chart, const json_t *series, struct view_place place,
                            struct error *error)
{
    const char *cluster = json_get_text(series, "clustername");
    const char *host = json_get_text(series, "hostname"), *type = json_get_text(series, "type");
    const char *label = json_get_text(series, "label"), *color = json_get_text(series, "color");
    struct curve curve = {.cluster = *cluster ? cluster : place.cluster,
                          .host = *cluster ? NULL : place.host,
                          .metric = json_get_text(series, "metric"),
                          .stacked = strcmp(type, "stack") == 0 || strcmp(type, "percent") == 0,
                          .optional = true,
                          .shows = strcmp(json_get_text(series, "ds"), "num") == 0 ? SHOWS_HOSTS
                                                                                   : SHOWS_SUM};

    curve.label = *label ? label : curve.metric;
    if (*host)
        curve.host = strcmp(host, "__SummaryInfo__") == 0 ? NULL : host;
    if (curve.shows == SHOWS_HOSTS)
        curve.units = "";
    /* The high bit tells black from no colour. */
    if (*color)
        curve.color = 1U << 24 | (strtoul(color + (*color == '#'), NULL, 16) >>
                                      (strlen(color) >= sizeof "RRGGBBA" ? 8 : 0) &
                                  0xffffff);
    if (strcmp(type, "percentile") == 0)
        curve.percentile = fmin(fmax(saved_number(series, "percentile", 95), 0.001), 100);
    return chart_admit(chart, 1) ? chart_add(chart, &curve, error) : 0;
}

int report_add_saved(struct chart *chart, const json_t *report, struct view_place place,
                     struct error *error)
{
    const json_t *all = json_object_get(report, "series");

    if (!json_array_size(all))
        return error_set(error, EINVAL,
                         "it has no \"series\"; a template for Graphite cannot be drawn");
    snprintf(chart->subject, sizeof chart->subject, "%s", json_get_text(report, "title"));
    if (!*chart->units)
        snprintf(chart->units, sizeof chart->units, "%s", json_get_text(report, "vertical_label"));
    chart->scale = saved_number(report, "scale", 1);
    chart->as_percent |= saved_number(report, "percent", 0) != 0;
    chart->with_total = saved_number(report, "show_total", 0) != 0;
    for (size_t i = 0; i < json_array_size(all); i++)
        if (belongs_at(json_array_get(all, i), place) &&
            add_saved_series(chart, json_array_get(all, i), place, error) < 0)
            return -1;
    return 0;
}
