/* /metrics, in Prometheus's text format.
 *
 * Hosts' metrics are named ganglia_*, and what gmetad itself knows vagus_*, so that no sender can
 * pose as gmetad. The format wants a family's lines together, and hosts come one by one, so each
 * family collects its lines apart. */
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "select/selectors.h"
#include "select/walk.h"

static const char host_prefix[] = "ganglia_";

enum { FAMILY_NAME_SIZE = sizeof host_prefix + MODEL_NAME_SIZE + sizeof "_total" };

struct family {
    struct pack lines;
    UT_hash_handle hh;
    char name[FAMILY_NAME_SIZE];
};

struct exposition {
    const struct view *view;
    struct family *families;
    struct pack labels; /* of the lines being added */
    struct pack repaired;
    struct selectors selectors; /* with none, all is shown */
    bool failed;
};

/* A help text escapes as a label does, but for the quote. */
static void add_escaped(struct exposition *exposition, struct pack *out, const char *text,
                        bool is_label)
{
    struct pack *repaired = &exposition->repaired;

    pack_reset(repaired);
    pack_as_utf8(repaired, text, strlen(text));
    exposition->failed |= repaired->failed;
    for (size_t i = 0; i < repaired->size; i++) {
        uint8_t byte = repaired->data[i];

        if (byte == '\\' || byte == '\n' || (byte == '"' && is_label))
            pack_u8(out, '\\');
        pack_u8(out, byte == '\n' ? 'n' : byte);
    }
}

static void add_label(struct exposition *exposition, const char *name, const char *value)
{
    struct pack *labels = &exposition->labels;

    text_format(labels, "%c%s=\"", labels->size ? ',' : '{', name);
    add_escaped(exposition, labels, value, true);
    text_add(labels, "\"");
    exposition->failed |= labels->failed;
}

static struct family *find_family(const struct exposition *exposition, const char *name)
{
    struct family *family;

    HASH_FIND_STR(exposition->families, name, family);
    return family;
}

static struct family *declare(struct exposition *exposition, const char *name, const char *type,
                              const char *help)
{
    struct family *family = find_family(exposition, name);

    if (family)
        return family;
    if ((family = calloc(1, sizeof *family))) {
        snprintf(family->name, sizeof family->name, "%s", name);
        HASH_ADD_STR(exposition->families, name, family);
    }
    if (!family || HASH_ADD_FAILED(family)) {
        free(family);
        exposition->failed = true;
        return NULL;
    }
    text_format(&family->lines, "# HELP %s ", name);
    add_escaped(exposition, &family->lines, help, false);
    text_format(&family->lines, "\n# TYPE %s %s\n", name, type);
    return family;
}

static void add_sample(struct exposition *exposition, struct family *family, double value)
{
    if (!family)
        return;
    text_add(&family->lines, family->name);
    pack_raw(&family->lines, exposition->labels.data, exposition->labels.size);
    text_format(&family->lines, "%s %.15g\n", exposition->labels.size ? "}" : "", value);
    exposition->failed |= family->lines.failed;
}

static void name_family(const struct metadata *metadata, const char *given,
                        char name[FAMILY_NAME_SIZE])
{
    const unsigned char *bytes = (const unsigned char *)given;
    char *end = stpcpy(name, host_prefix);

    for (size_t i = 0; bytes[i] && i < MODEL_NAME_SIZE - 1; i++)
        *end++ = isalnum(bytes[i]) && isascii(bytes[i]) ? (char)tolower(bytes[i]) : '_';
    *end = '\0';
    if (metadata->slope == SLOPE_POSITIVE && !ends_with(name, "_total"))
        memcpy(end, "_total", sizeof "_total");
}

static struct family *declare_metric(struct exposition *exposition, const char *name,
                                     const struct metadata *metadata)
{
    const char *about = metadata_extra(metadata, "DESC");
    const char *units = metadata->units + strspn(metadata->units, " ");
    char help[sizeof(struct error)];

    /* Prometheus keeps these endings for other types, and mem_total is no counter. */
    bool misleads = ends_with(name, "_total") || ends_with(name, "_count") ||
                    ends_with(name, "_sum") || ends_with(name, "_bucket");
    const char *gauge = misleads ? "untyped" : "gauge";

    snprintf(help, sizeof help, "%.700s%s%.200s%s", *about ? about : metadata_family(metadata),
             *units ? " (" : "", units, *units ? ")" : "");
    return declare(exposition, name, metadata->slope == SLOPE_POSITIVE ? "counter" : gauge, help);
}

/* As Prometheus does, a sender's label gives way to one of ours. */
static void add_own_labels(struct exposition *exposition, const struct metadata *metadata)
{
    struct metric_label label;
    char key[2 * MODEL_NAME_SIZE];

    for (size_t at = 0; metadata_next_label(metadata, &at, &label);) {
        bool is_taken =
            fnmatch("@(cluster|host|metric|exported_*|__*)", label.key, FNM_EXTMATCH) == 0;

        if (snprintf(key, sizeof key, "%s%s", is_taken ? "exported_" : "", label.key) <
            (int)sizeof key)
            add_label(exposition, key, label.value);
    }
}

static void add_under(struct exposition *exposition, const struct series *series, const char *given,
                      bool with_labels)
{
    const struct metadata *metadata = series->metadata;
    const size_t host_labels = exposition->labels.size;
    char name[FAMILY_NAME_SIZE];

    name_family(metadata, given, name);
    struct family *family = find_family(exposition, name);
    /* Names that had to change may collide, and the label tells them apart. */
    if (strcmp(name + strlen(host_prefix), given) != 0)
        add_label(exposition, "metric", given);
    if (with_labels)
        add_own_labels(exposition, metadata);
    add_sample(exposition, family ? family : declare_metric(exposition, name, metadata),
               series->number);
    exposition->labels.size = host_labels;
}

static void add_series(struct exposition *exposition, const struct series *series)
{
    const struct metadata *metadata = series->metadata;
    const char *family = metadata_family(metadata);

    add_under(exposition, series, family, true);
    if (*metadata_extra(metadata, WAS_FLAT_EXTRA) && strcmp(family, metadata->name) != 0)
        add_under(exposition, series, metadata->name, false);
}

static bool is_shown(const struct series *series, double now)
{
    return isfinite(series->number) && !series_has_stopped(series, now);
}

static bool is_selected(const struct exposition *exposition, const struct series *series)
{
    for (int i = 0; i < exposition->selectors.count; i++)
        if (exposition->selectors.items[i]->aggregation == AGGREGATE_NONE &&
            selector_matches(exposition->selectors.items[i], series->metadata))
            return true;
    return exposition->selectors.count == 0;
}

/* Counters count by their rates, since a sum of totals would jump whenever a device went. */
static void add_aggregate(struct exposition *exposition, const struct host *host,
                          const struct selector *selector, double now)
{
    struct aggregate aggregate = {.aggregation = selector->aggregation};
    const size_t host_labels = exposition->labels.size;
    const struct series *series;

    for (size_t at = 0; (series = host_next_series(host, &at));)
        if (is_shown(series, now) && selector_matches(selector, series->metadata))
            aggregate_add(&aggregate, exposition->view->rate(series));
    if (aggregate.count == 0)
        return;
    add_label(exposition, "select", selector->text);
    add_sample(exposition,
               declare(exposition, "vagus_selected", "gauge", "What a selector gives on a host"),
               aggregate_result(&aggregate));
    exposition->labels.size = host_labels;
}

static void label_host(struct exposition *exposition, const char *cluster, const char *host)
{
    pack_reset(&exposition->labels);
    add_label(exposition, "cluster", cluster);
    add_label(exposition, "host", host);
}

static int add_host(void *state, const struct host *host, double now, struct error *error)
{
    struct exposition *exposition = state;
    const struct series *series;
    const bool up = host_is_up(host, now);

    label_host(exposition, host->cluster->name, host->name);
    add_sample(exposition,
               declare(exposition, "vagus_host_up", "gauge", "Whether the host is being heard"),
               up);
    for (size_t at = 0; up && (series = host_next_series(host, &at));)
        if (is_shown(series, now) && is_selected(exposition, series))
            add_series(exposition, series);
    for (int i = 0; up && i < exposition->selectors.count; i++)
        if (exposition->selectors.items[i]->aggregation != AGGREGATE_NONE)
            add_aggregate(exposition, host, exposition->selectors.items[i], now);
    return exposition->failed ? error_no_memory(error) : 0;
}

static void add_alert(void *state, const struct view_alert *alert)
{
    label_host(state, alert->cluster, alert->host);
    add_label(state, "alert", alert->name);
    add_label(state, "metric", alert->metric ? alert->metric : "");
    add_sample(state, declare(state, "vagus_alert_firing", "gauge", "1 for each alert that fires"),
               1);
}

static void add_figure(void *state, const struct view_figure *figure)
{
    char name[FAMILY_NAME_SIZE];

    snprintf(name, sizeof name, "vagus_gmetad_%s", figure->name);
    add_sample(state,
               declare(state, name, ends_with(name, "_total") ? "counter" : "gauge", figure->help),
               figure->value);
}

static void release_exposition(void *state)
{
    struct exposition *exposition = state;
    struct family *family = exposition->families, *next;

    HASH_CLEAR(hh, exposition->families);
    for (; family; family = next) {
        next = family->hh.next;
        pack_release(&family->lines);
        free(family);
    }
    pack_release(&exposition->labels);
    pack_release(&exposition->repaired);
    selectors_release(&exposition->selectors);
    free(exposition);
}

static int join_families(void *state, struct reply *reply, struct error *error)
{
    struct exposition *exposition = state;

    reply->type = "text/plain; version=0.0.4; charset=utf-8";
    for (struct family *family = exposition->families; family; family = family->hh.next) {
        pack_raw(&reply->body, family->lines.data, family->lines.size);
        pack_release(&family->lines);
    }
    return exposition->failed ? error_no_memory(error) : 0;
}

static void send_exposition(void *state, struct request *request)
{
    static const struct renderer renderer = {join_families, release_exposition, .slow = true};
    struct exposition *exposition = state;
    const struct view *view = exposition->view;

    view->each_alert(view->context, add_alert, exposition);
    pack_reset(&exposition->labels);
    view->each_figure(view->context, add_figure, exposition);
    request_render(request, &renderer, exposition);
}

int serve_prometheus(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_host, send_exposition, release_exposition,
                                         KEEPS_SERIES};
    struct exposition *exposition = calloc(1, sizeof *exposition);

    if (!exposition)
        return error_no_memory(error);
    exposition->view = api->view;
    if (selectors_read(request, "select", &exposition->selectors, error) < 0) {
        release_exposition(exposition);
        return -1;
    }
    return walk_start(api->walks, request, &API_PLACE, &walker, exposition, error);
}
