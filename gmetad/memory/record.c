#include "memory/record.h"

#include <math.h>

#include "base/clock.h"
#include "snapshot/snapshot.h"

static void pack_time(struct pack *out, double monotonic)
{
    pack_double(out, monotonic + clock_wall() - clock_monotonic());
}

/* The clock may have been set back since. */
static double unpack_time(struct unpack *in)
{
    double age = clock_wall() - snapshot_unpack_time(in);

    in->failed |= !isfinite(age);
    return clock_monotonic() - fmax(age, 0);
}

bool record_comes_seldom(const struct series *series)
{
    enum { AN_HOUR = 3600 };
    const struct metadata *metadata = series->metadata;

    return metadata->slope != SLOPE_ZERO && (series->pace == 0 || metadata->tmax > AN_HOUR);
}

/* One that is late may have stopped, though it is not stale yet. */
static bool will_not_come_soon(const struct series *series, double now)
{
    bool is_late = now - series->updated > 2.0 * series->pace + series->host->delay;

    return record_comes_seldom(series) ||
           (series->metadata->slope != SLOPE_ZERO && (is_late || now >= series_stale_from(series)));
}

static void pack_series(struct pack *out, const struct series *series)
{
    const struct metadata *metadata = series->metadata;
    char room[NUMBER_TEXT_SIZE];

    pack_string(out, metadata->name);
    pack_string(out, metadata->units);
    pack_u8(out, metadata->type);
    pack_u8(out, metadata->slope);
    pack_u32(out, metadata->tmax);
    pack_u32(out, metadata->dmax);
    pack_string(out, series_text(series, room));
    pack_time(out, series->updated);
    pack_u16(out, series->pace);
    for (size_t i = 0; i < metadata->extra_count; i++) {
        pack_string(out, metadata->extras[i].name);
        pack_string(out, metadata->extras[i].value);
    }
}

static void restore_one(struct unpack in, struct host *host)
{
    struct extra extras[METADATA_MOST_EXTRAS];
    struct metadata metadata = {.name = unpack_string(&in), .extras = extras};

    metadata.units = unpack_string(&in);
    metadata.type = unpack_u8(&in);
    metadata.slope = unpack_u8(&in);
    metadata.tmax = unpack_u32(&in);
    metadata.dmax = unpack_u32(&in);

    const char *value = unpack_string(&in);
    double updated = unpack_time(&in);
    uint16_t pace = unpack_u16(&in);
    while (in.left > 0 && !in.failed && metadata.extra_count < METADATA_MOST_EXTRAS) {
        extras[metadata.extra_count].name = unpack_string(&in);
        extras[metadata.extra_count++].value = unpack_string(&in);
    }
    if (in.failed || metadata.type > METRIC_TIMESTAMP || metadata.slope > SLOPE_DERIVATIVE ||
        host_find_series(host, metadata.name) ||
        (metadata.dmax > 0 && clock_monotonic() - updated > metadata.dmax))
        return;

    struct series *series = host_describe_series(host, &metadata, updated);
    if (series) {
        series_set_pace(series, pace);
        series_set_text(series, value, updated);
    }
}

void record_restore_series(struct unpack series, struct host *host)
{
    size_t size;

    for (const uint8_t *bytes; (bytes = unpack_bytes(&series, &size)) && !series.failed;)
        restore_one(unpack_from(bytes, size), host);
}

void record_pack_host(struct pack *out, enum record_kind kind, const struct host *host, double now,
                      struct pack *scratch)
{
    bool is_up = host_is_up(host, now);
    const struct series *series;

    pack_string(out, host->cluster->name);
    pack_string(out, host->name);
    pack_string(out, host->address);
    pack_string(out, host->location);
    pack_string(out, host->tags);
    pack_u32(out, host->tmax);
    pack_u32(out, host->dmax);
    pack_u32(out, host->started);
    pack_time(out, host->heard);
    pack_u8(out, is_up);
    for (size_t at = 0; (series = host_next_series(host, &at));) {
        bool is_usual = is_up && !will_not_come_soon(series, now);

        /* A constant never goes stale, so one that is no longer sent would stay for good. */
        if (is_usual != (kind == RECORD_USUAL_SERIES) ||
            (is_usual && series->metadata->slope == SLOPE_ZERO))
            continue;
        pack_reset(scratch);
        pack_series(scratch, series);
        pack_bytes(out, scratch->data, scratch->size);
        out->failed |= scratch->failed;
    }
}

int record_unpack_host(struct unpack body, struct host_record *record)
{
    record->cluster = unpack_string(&body);
    record->name = unpack_string(&body);
    record->address = unpack_string(&body);
    record->location = unpack_string(&body);
    record->tags = unpack_string(&body);
    record->tmax = unpack_u32(&body);
    record->dmax = unpack_u32(&body);
    record->started = unpack_u32(&body);
    record->heard = unpack_time(&body);
    record->was_up = unpack_u8(&body);
    record->series = body;
    return body.failed ? -1 : 0;
}

void record_pack_alert(struct pack *out, const struct alert_memory *memory)
{
    const struct view_alert *alert = &memory->alert;

    pack_string(out, alert->name);
    pack_string(out, alert->cluster);
    pack_string(out, alert->host);
    pack_string(out, alert->metric);
    pack_double(out, alert->since);
    pack_u32(out, memory->ordinal);
    pack_u8(out, memory->is_told);
    pack_u8(out, memory->is_outage);
    pack_double(out, alert->value);
    string_list_pack(out, alert->labels);
    pack_string(out, alert->condition);
}

int record_unpack_alert(struct unpack body, struct alert_memory *memory)
{
    struct view_alert *alert = &memory->alert;

    *memory = (struct alert_memory){.alert.value = NAN, .is_told = true};
    alert->name = unpack_string(&body);
    alert->cluster = unpack_string(&body);
    alert->host = unpack_string(&body);
    alert->metric = unpack_string(&body);
    alert->since = snapshot_unpack_time(&body);
    if (body.left > 0) {
        memory->ordinal = unpack_u32(&body);
        memory->is_told = unpack_u8(&body);
        memory->is_outage = unpack_u8(&body);
        alert->value = unpack_double(&body);
        alert->labels = string_list_unpack(&body);
    }
    alert->condition = body.left > 0 ? unpack_string(&body) : "";
    return body.failed || !isfinite(alert->since) ? -1 : 0;
}

void record_pack_delivery(struct pack *out, const struct delivery *delivery)
{
    pack_string(out, delivery->recipient);
    pack_string(out, delivery->queue);
    pack_string(out, delivery->input);
    string_list_pack(out, delivery->variables);
}

int record_unpack_delivery(struct unpack body, struct delivery *delivery)
{
    delivery->recipient = unpack_string(&body);
    delivery->queue = unpack_string(&body);
    delivery->input = unpack_string(&body);
    delivery->variables = string_list_unpack(&body);
    return body.failed ? -1 : 0;
}
