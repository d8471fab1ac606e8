#include "store/overlay.h"

#include <math.h>

/* The mean or maximum of the row being filled. */
struct blend {
    struct archive_rows *rows;
    bool maxima;
    int64_t row;
    double seconds;
    double sum;
    double hosts;
    double highest;
};

static void add_to_row(struct blend *blend, int64_t row, double seconds, double value, double hosts)
{
    if (row != blend->row || blend->seconds == 0)
        *blend = (struct blend){blend->rows, blend->maxima, row, .highest = value};
    blend->seconds += seconds;
    blend->sum += value * seconds;
    blend->hosts += hosts * seconds;
    blend->highest = fmax(blend->highest, value);
    blend->rows->values[row] = blend->maxima ? blend->highest : blend->sum / blend->seconds;
    if (blend->rows->hosts)
        blend->rows->hosts[row] = blend->hosts / blend->seconds;
}

static void add_span(struct blend *blend, int64_t from, int64_t to, double value, double hosts)
{
    const struct archive_rows *rows = blend->rows;
    int64_t end = rows->start + (int64_t)rows->count * rows->step;

    from = from > rows->start ? from : rows->start;
    to = to < end ? to : end;
    while (isfinite(value) && from < to) {
        int64_t row = (from - rows->start) / rows->step;
        int64_t row_end = rows->start + (row + 1) * rows->step;
        int64_t until = row_end < to ? row_end : to;

        add_to_row(blend, row, (double)(until - from), value, hosts);
        from = until;
    }
}

static int make_grid(struct archive_rows *rows, const struct archive_query *query,
                     const struct samples *samples)
{
    int64_t first = (int64_t)samples->items[0].time - samples->step;
    int64_t last = samples->items[samples->count - 1].time;
    int64_t start = query->start > first ? query->start : first;
    int64_t end = query->end < last ? query->end : last;

    rows->step = samples->step;
    /* One sample from a clock that stood at 1970 must not cost a row for every step since. */
    if (end - start > ARCHIVE_MOST_ROWS * rows->step)
        start = end - ARCHIVE_MOST_ROWS * rows->step;
    rows->start = start - start % rows->step;
    rows->last_update = first;
    rows->last_reading = NAN;
    return archive_rows_allocate(
        rows, end > start ? (size_t)((end - rows->start + rows->step - 1) / rows->step) : 0,
        samples->kind == SERIES_SUMMARY);
}

int overlay_samples(struct archive_rows *rows, const struct archive_query *query,
                    const struct samples *samples)
{
    if (samples->count == 0)
        return 0;
    if (rows->step == 0 && make_grid(rows, query, samples) < 0)
        return -1;

    struct blend blend = {.rows = rows, .maxima = query->maxima};
    struct sample before = {.value = rows->last_reading, .time = (uint32_t)rows->last_update};
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *sample = &samples->items[i];

        if (sample->time <= before.time)
            continue;

        double rate = (sample->value - before.value) / (sample->time - before.time);
        if (samples->kind == SERIES_GAUGE || samples->kind == SERIES_SUMMARY)
            add_span(&blend, sample_covers_from(before.time, sample->time, samples->step),
                     sample->time, sample->value, sample->hosts);
        else if (samples->kind == SERIES_DERIVE || rate >= 0)
            add_span(&blend, before.time, sample->time, rate, 0);
        before = *sample;
    }
    return 0;
}
