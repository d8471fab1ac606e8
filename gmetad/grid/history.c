#include "grid/history.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

struct request {
    view_fetched *done;
    void *done_context;
    int64_t start;
    int64_t end;
    int64_t step;
    bool maxima;
    /* The recent values, on the wall clock. Each holds until the next, and the last until `until`.
     */
    double until;
    size_t count;
    struct moment moments[];
};

static double archived_at(const struct archive_rows *rows, int64_t time)
{
    size_t row = rows->count > 0 && time > rows->start
                     ? (size_t)((time - 1 - rows->start) / rows->step)
                     : rows->count;

    return row < rows->count ? rows->values[row] : NAN;
}

/* Combines the values that arrived during a row, or if none did, takes the one that held through
 * it. `next` is the first value that no earlier row has used. */
static double recent_in(const struct request *request, size_t *next, double from, double to)
{
    double sum = 0, highest = -INFINITY;
    size_t count = 0;

    for (; *next < request->count && request->moments[*next].time <= to; ++*next) {
        const struct moment *moment = &request->moments[*next];

        if (moment->time > from && isfinite(moment->value)) {
            sum += moment->value;
            highest = fmax(highest, moment->value);
            count++;
        }
    }
    if (count > 0)
        return request->maxima ? highest : sum / (double)count;
    return from < request->until ? request->moments[*next - 1].value : NAN;
}

static void answer_in_detail(const struct request *request, const struct archive_rows *rows)
{
    struct view_history history = {.start = request->start - request->start % request->step,
                                   .step = request->step};
    size_t next = 0;

    history.count = (size_t)((request->end - history.start + history.step - 1) / history.step);

    double *values = calloc(history.count, sizeof *values);
    for (size_t i = 0; values && i < history.count; i++) {
        int64_t to = history.start + (int64_t)(i + 1) * history.step;

        values[i] = request->moments[0].time > (double)to
                        ? archived_at(rows, to)
                        : recent_in(request, &next, (double)(to - history.step), (double)to);
    }
    history.values = values;
    request->done(request->done_context, values ? &history : NULL, values ? NULL : "out of memory");
    free(values);
}

static void on_fetched(void *context, const struct archive_rows *rows, const char *failure)
{
    struct request *request = context;

    if (failure)
        request->done(request->done_context, NULL, failure);
    else if (request->count > 0 && (rows->count == 0 || rows->step > request->step))
        answer_in_detail(request, rows);
    else
        request->done(request->done_context,
                      &(struct view_history){rows->start,
                                             rows->step > 0 ? rows->step : request->step,
                                             rows->count, rows->values, rows->hosts},
                      NULL);
    free(request);
}

static void copy_recent(struct request *request, const struct series *series)
{
    const struct track *track = series->data;
    double now = clock_monotonic();
    double to_wall = clock_wall() - now;
    /* A rate is known only at the end of the time that it covers. */
    size_t lag = metadata_is_total(series->metadata);

    for (size_t i = lag; i < track->recent.count; i++)
        request->moments[request->count++] =
            (struct moment){recent_at(&track->recent, i - lag, now).time + to_wall,
                            recent_at(&track->recent, i, now).value};
    request->until = lag ? series->updated : now;
    if (track->listed_until > 0)
        request->until = fmin(request->until, track->listed_until);
    request->until += to_wall;
    if (request->count > 0 && request->moments[0].time >= (double)request->end)
        request->count = 0;
}

/* The series whose recent values are finer than its archive, for a query that can show them. */
static const struct series *detailed_series(const struct grid *grid, const struct view_query *query,
                                            int64_t step)
{
    const struct member *member =
        query->place.host ? grid_find_member(grid, query->place.cluster) : NULL;
    const struct host *host =
        member && member->cluster ? cluster_find_host(member->cluster, query->place.host) : NULL;
    const struct series *series = host ? host_find_series(host, query->metric) : NULL;

    return series && series->data && query->end > query->start &&
                   (step < member->step || !grid->store)
               ? series
               : NULL;
}

int history_fetch(struct grid *grid, const struct view_query *query, view_fetched *done,
                  void *done_context)
{
    const struct series_name name = {query->place.cluster, query->place.host, query->metric};
    const struct archive_query archived = {
        .start = query->start, .end = query->end, .points = query->points, .maxima = query->maxima};
    int64_t step = (query->end - query->start) / (query->points ? query->points : 1);
    const struct series *series = detailed_series(grid, query, step = step > 1 ? step : 1);
    size_t count = series ? ((const struct track *)series->data)->recent.count : 0;
    struct request *request = malloc(sizeof *request + count * sizeof *request->moments);

    if (!request)
        return -1;
    *request = (struct request){.done = done,
                                .done_context = done_context,
                                .start = query->start,
                                .end = query->end,
                                .step = step,
                                .maxima = query->maxima};
    if (series)
        copy_recent(request, series);
    if (!grid->store) {
        on_fetched(request, &(struct archive_rows){.start = query->start}, NULL);
    } else if (store_fetch(grid->store, &name, &archived, on_fetched, request) < 0) {
        free(request);
        return -1;
    }
    return 0;
}
