#include "ganglia/model/private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The longest time_threshold in Ganglia's defaults. */
enum { SLOWEST_PACE_SECONDS = 3600 };

struct series *host_find_series(const struct host *host, const char *name)
{
    struct series *series = roster_find(&host->series, name);

    return series && series->form != SERIES_NO_VALUE ? series : NULL;
}

struct series *host_next_series(const struct host *host, size_t *at)
{
    struct series *series;

    do
        series = roster_next(&host->series, at);
    while (series && series->form == SERIES_NO_VALUE);
    return series;
}

static bool names_host(const char *spoof, const struct host *host)
{
    size_t length = strlen(host->address);

    return strncmp(spoof, host->address, length) == 0 && spoof[length] == ':' &&
           strcmp(spoof + length + 1, host->name) == 0;
}

/* Takes out what would keep other hosts from sharing the description. */
static void generalize(const struct host *host, struct metadata *metadata, struct extra *extras)
{
    for (size_t i = 0; i < metadata->extra_count; i++) {
        extras[i] = metadata->extras[i];
        if (strcmp(extras[i].name, "SPOOF_HOST") == 0 && names_host(extras[i].value, host))
            extras[i].value = "";
    }
    metadata->extras = extras;
}

static const struct metadata *share(struct model *model, const struct metadata *metadata)
{
    if (model_check_name(model, metadata->name) < 0 || model_check_text(model, metadata->units) < 0)
        return NULL;
    for (size_t i = 0; i < metadata->extra_count; i++) {
        if (model_check_text(model, metadata->extras[i].name) < 0 ||
            model_check_text(model, metadata->extras[i].value) < 0)
            return NULL;
    }
    return descriptions_acquire(&model->descriptions, metadata);
}

static struct series *insert_series(struct host *host, size_t position,
                                    const struct metadata *metadata, double now)
{
    struct model *model = host->cluster->model;

    if (model_check_room(model->series_count, model->settings.most_series) < 0 ||
        model_check_room(host->series.count, model->settings.most_series_of_host) < 0)
        return NULL;

    const struct metadata *shared = share(model, metadata);
    if (!shared)
        return NULL;

    struct series *series = malloc(sizeof *series);
    if (!series || roster_insert(&host->series, position, shared->name, series) < 0) {
        descriptions_release(&model->descriptions, shared);
        free(series);
        return NULL;
    }
    *series = (struct series){.metadata = shared, .host = host, .number = NAN, .updated = now};
    model->series_count++;
    return series;
}

struct series *host_describe_series(struct host *host, const struct metadata *metadata, double now)
{
    struct model *model = host->cluster->model;
    struct extra extras[METADATA_MOST_EXTRAS] = {0};
    struct metadata general = *metadata;
    bool found;

    if (model_check_room(metadata->extra_count, METADATA_MOST_EXTRAS + 1) < 0)
        return NULL;
    generalize(host, &general, extras);

    size_t position = roster_position(&host->series, general.name, &found);
    if (!found)
        return insert_series(host, position, &general, now);

    struct roster_entry *entry = &host->series.entries[position];
    struct series *series = entry->item;
    if (metadata_equal(series->metadata, &general))
        return series;

    const struct metadata *shared = share(model, &general);
    if (!shared)
        return NULL;
    descriptions_release(&model->descriptions, series->metadata);
    series->metadata = shared;
    entry->name = shared->name;
    return series;
}

static void drop_text(struct series *series)
{
    if (series->form == SERIES_LONG_TEXT)
        free(series->long_text);
}

static int keep_text(struct series *series, const char *text)
{
    size_t size = strlen(text) + 1;

    if (model_check_text(series->host->cluster->model, text) < 0)
        return -1;
    if (size <= sizeof series->short_text) {
        drop_text(series);
        memcpy(series->short_text, text, size);
        series->form = SERIES_SHORT_TEXT;
    } else if (series->form != SERIES_LONG_TEXT || strcmp(series->long_text, text) != 0) {
        char *copy = strdup(text);

        if (!copy)
            return -1;
        drop_text(series);
        series->long_text = copy;
        series->form = SERIES_LONG_TEXT;
    }
    return 0;
}

/* Ganglia's gmond declares a module's tmax even if its group is sent far less often, so the real
 * pace is learnt. One long interval is not enough, since it may have been an outage. */
static void learn_pace(struct series *series, double when)
{
    uint16_t interval = (uint16_t)fmax(0, fmin(ceil(when - series->updated), SLOWEST_PACE_SECONDS));

    if (interval > series->pace && series->last_interval > series->pace)
        series->pace = interval < series->last_interval ? interval : series->last_interval;
    series->last_interval = interval;
}

double series_stale_from(const struct series *series)
{
    const struct metadata *metadata = series->metadata;
    double life = metadata->slope == SLOPE_ZERO || metadata->tmax == 0
                      ? INFINITY
                      : fmax((double)HEARTBEATS_TO_DOWN * metadata->tmax, 2.0 * series->pace);

    if (metadata->dmax > 0)
        life = fmin(life, metadata->dmax);
    return series->updated + life + series->host->delay;
}

bool series_is_regular(const struct series *series)
{
    enum { GMETRIC_TMAX = 60 };

    return series->pace > 0 || series->metadata->tmax != GMETRIC_TMAX || series->metadata->dmax > 0;
}

bool series_has_stopped(const struct series *series, double now)
{
    return now >= series_stale_from(series) && series_is_regular(series);
}

void series_set_pace(struct series *series, uint16_t pace)
{
    series->pace = pace;
}

static void announce(struct series *series, double number, double when)
{
    learn_pace(series, when);
    series->number = number;
    series->updated = when;
    NOTIFY(series->host->cluster->model, series_set, series);
}

int series_set_text(struct series *series, const char *text, double when)
{
    if (keep_text(series, text) < 0)
        return -1;
    announce(series, series->metadata->type == METRIC_STRING ? NAN : number_from_text(text), when);
    return 0;
}

int series_set_value(struct series *series, const struct value *value, double when)
{
    if (value->kind == VALUE_STRING)
        return series_set_text(series, value->text, when);

    bool hides_fraction = value_hides_fraction(value, series->metadata->slope);
    struct number_format format =
        number_format_parse(hides_fraction ? "%.15g" : value->format, value->kind);
    double number = number_as_shown(value->number, format);

    if (isnan(number) || series->metadata->type == METRIC_STRING) {
        char text[NUMBER_TEXT_SIZE];

        return series_set_text(series, number_render(value->number, format, text), when);
    }
    drop_text(series);
    series->form = hides_fraction ? SERIES_HIDDEN_FRACTION : SERIES_NUMBER;
    series->format = format;
    announce(series, number, when);
    return 0;
}

const char *series_text(const struct series *series, char room[NUMBER_TEXT_SIZE])
{
    switch (series->form) {
    case SERIES_NUMBER:
    case SERIES_HIDDEN_FRACTION:
        return number_render(series->number, series->format, room);
    case SERIES_SHORT_TEXT:
        return series->short_text;
    case SERIES_LONG_TEXT:
        return series->long_text;
    default:
        return "";
    }
}

bool series_free_if_due(void *item, double now)
{
    struct series *series = item;
    struct model *model = series->host->cluster->model;

    if (!model_is_due(series->updated, series->metadata->dmax, now))
        return false;
    NOTIFY(model, series_released, series);
    descriptions_release(&model->descriptions, series->metadata);
    model->series_count--;
    drop_text(series);
    free(series);
    return true;
}
