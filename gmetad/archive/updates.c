/* Turns samples into updates for a given file. The file's own data sources decide the form, since
 * Ganglia may have made it, or the metric may have changed its slope. */
#include "archive/internal.h"

#include <math.h>
#include <string.h>

/* After a longer silence, a counter's increase is not spread over the gap. */
enum { LONGEST_BRIDGE_SECONDS = 86400 };

/* The rounding error allowed in a total that we compute ourselves, as a fraction of its
 * increase. */
static const double ROUNDING_ALLOWED = 0.01;

struct updates {
    const struct header *header;
    struct pack *out;
    bool takes_totals[2], wants_whole[2], is_counter[2];
    bool has_fractions; /* that matter, in the first source */
    /* The last update. */
    int64_t time;
    double readings[2];
};

static char *put_digits(char *text, uint64_t number, unsigned least)
{
    char digits[20];
    unsigned count = 0;

    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0 || count < least);
    while (count > 0)
        *text++ = digits[--count];
    return text;
}

/* Nearly all values have few decimals, and printf would cost more than librrd's own work. */
static char *put_number(char *text, double number, bool whole)
{
    double size = fabs(whole ? round(number) : number);
    double thousandths = round(size * 1000);

    if (!isfinite(number) || (whole && size >= 0x1p64))
        return stpcpy(text, "U");
    if (number < 0)
        *text++ = '-';
    if (size < 0x1p64 && size == floor(size))
        return put_digits(text, (uint64_t)size, 1);
    if (size >= 1e12 || thousandths / 1000 != size)
        return text + sprintf(text, "%.15g", size);
    text = put_digits(text, (uint64_t)thousandths / 1000, 1);
    *text++ = '.';
    return put_digits(text, (uint64_t)thousandths % 1000, 3);
}

static void emit(struct updates *updates, int64_t time, double value, double hosts)
{
    char text[128];
    char *end = put_digits(text, (uint64_t)time, 1);

    updates->has_fractions |=
        fabs(round(value) - value) > ROUNDING_ALLOWED * fabs(value - updates->readings[0]);
    updates->time = time;
    updates->readings[0] = value;
    updates->readings[1] = hosts;
    for (size_t i = 0; i < 2 && i < updates->header->head->ds_cnt; i++) {
        if (updates->readings[i] < 0 && updates->is_counter[i])
            updates->readings[i] = NAN;
        *end++ = ':';
        end = put_number(end, updates->readings[i], updates->wants_whole[i]);
    }
    *end++ = '\0';
    pack_raw(updates->out, text, (size_t)(end - text));
}

static void add_total(struct updates *updates, const struct sample *sample)
{
    int64_t from = updates->time;
    int64_t span = sample->time - from;
    int64_t heartbeat = (int64_t)updates->header->sources[0].par[DS_mrhb_cnt].u_cnt;
    double before = updates->readings[0];
    double rise = sample->value - before;

    updates->has_fractions |= isfinite(sample->value) && sample->value != round(sample->value);

    /* librrd would mistake a counter that was reset for one that wrapped, and draw a spike. */
    if (updates->is_counter[0] && sample->value < before) {
        emit(updates, span > 1 ? sample->time - 1 : sample->time, NAN, NAN);
        if (span == 1)
            return;
    } else if (isfinite(rise) && heartbeat > 0 && span <= LONGEST_BRIDGE_SECONDS) {
        int64_t pieces = (span + heartbeat - 1) / heartbeat;

        for (int64_t i = 1; i < pieces; i++) {
            int64_t passed = span * i / pieces;

            emit(updates, from + passed, before + rise * (double)passed / (double)span, NAN);
        }
    }
    emit(updates, sample->time, sample->value, NAN);
}

/* Ganglia's summary of a counter stores rates of what it is given, so give it their integral. */
static double summary_reading(const struct updates *updates, size_t source, int64_t time,
                              double value)
{
    if (!updates->takes_totals[source])
        return value;
    if (isnan(updates->readings[source]))
        return isnan(value) ? NAN : 0;
    return updates->readings[source] + value * (double)(time - updates->time);
}

static void add_gauge(struct updates *updates, const struct sample *sample,
                      const struct samples *samples)
{
    int64_t from = sample_covers_from(updates->time, sample->time, samples->step);

    if (from > updates->time)
        emit(updates, from, NAN, NAN);
    if (samples->kind == SERIES_SUMMARY)
        emit(updates, sample->time, summary_reading(updates, 0, sample->time, sample->value),
             summary_reading(updates, 1, sample->time, sample->hosts));
    else
        emit(updates, sample->time, sample->value, NAN);
}

/* Returns whether it had to round a value whose fraction matters. */
static bool format_all(const struct header *header, const struct samples *samples, struct pack *out)
{
    struct updates updates = {.header = header, .out = out, .time = *header->last_update};
    bool totals = samples->kind == SERIES_COUNTER || samples->kind == SERIES_DERIVE;

    for (size_t i = 0; i < 2 && i < header->head->ds_cnt; i++) {
        updates.takes_totals[i] = header_takes_totals(header, i);
        updates.wants_whole[i] = header_wants_whole(header, i);
        updates.is_counter[i] = header_is_counter(header, i);
        updates.readings[i] = header_last_reading(header, i);
    }
    for (size_t i = 0; i < samples->count; i++) {
        if (samples->items[i].time <= updates.time)
            continue;
        if (totals)
            add_total(&updates, &samples->items[i]);
        else
            add_gauge(&updates, &samples->items[i], samples);
    }
    return updates.has_fractions && updates.wants_whole[0];
}

void archive_format_updates(struct header *header, const struct samples *samples, struct pack *out)
{
    if (format_all(header, samples, out) && header_allow_fractions(header) == 0) {
        pack_reset(out);
        format_all(header, samples, out);
    }
}
