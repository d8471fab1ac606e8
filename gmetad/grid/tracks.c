/* What we keep beside each series and host of the model. */
#include "grid/private.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "grid/namesakes.h"

/* Readings closer together than this give no meaningful rate. That happens when one is heard on two
 * channels. */
#define SHORTEST_RATE_SECONDS 0.5

static struct track *add_track(struct grid *grid, struct series *series)
{
    struct member *member = series->host->cluster->data;
    struct track *track = series->data = malloc(sizeof *track);

    if (!track)
        return NULL;
    *track = (struct track){.level = NAN, .total = NAN, .total_time = -INFINITY};
    if (grid_summarizes(grid, series->metadata->name) &&
        (track->tally = summary_tally(&member->summary, series->metadata)))
        track->tally->holders++;
    grid->recent.series++;
    return track;
}

/* Returns whether the level is new. */
static bool update_level(struct track *track, const struct series *series)
{
    double seconds = series->updated - track->total_time;

    if (!metadata_is_total(series->metadata)) {
        track->level = series->number;
        return true;
    }
    if (seconds < SHORTEST_RATE_SECONDS)
        return false;
    track->level = (series->number - track->total) / seconds;
    if (track->level < 0 && series->metadata->slope == SLOPE_POSITIVE)
        track->level = NAN;
    track->total = series->number;
    track->total_time = series->updated;
    return true;
}

static void stop_if_regular(struct grid *grid, struct track *track, const struct series *series)
{
    if (track->has_stopped || !series_is_regular(series))
        return;
    track->has_stopped = true;
    track->level = NAN;
    recent_add(&track->recent, &grid->recent, series_stale_from(series), NAN);
}

static void on_series_set(void *context, struct series *series)
{
    struct grid *grid = context;
    struct track *track = series->data;

    if (!series->host->data)
        presence_check(grid, series->host, clock_monotonic());

    struct presence *presence = series->host->data;
    if (track)
        OBSERVE(grid, series_changing, series);
    else if (series->metadata->type != METRIC_STRING)
        track = add_track(grid, series);
    if (track) {
        track->listed_until = 0;
        track->is_unstored = true;
        track->is_stale = track->has_stopped = false;
        if (update_level(track, series))
            recent_add(&track->recent, &grid->recent, series->updated, track->level);
        /* A value that was polled, or restored from the roster, may have gone stale long ago. */
        if (series_stale_from(series) <= grid->patrolled)
            stop_if_regular(grid, track, series);
    }
    if (presence)
        presence->next_stale = fmin(presence->next_stale, series_stale_from(series));
    OBSERVE(grid, series_set, series);
}

void tracks_check(struct grid *grid, const struct host *host, double now)
{
    struct presence *presence = host->data;
    const struct series *series;

    if (!presence || now < presence->next_stale)
        return;

    double earliest = presence->next_stale;
    presence->next_stale = INFINITY;
    for (size_t at = 0; (series = host_next_series(host, &at));) {
        struct track *track = series->data;
        double stale_from = series_stale_from(series);

        if (now < stale_from) {
            presence->next_stale = fmin(presence->next_stale, stale_from);
        } else if (track && !track->is_stale) {
            track->is_stale = true;
            stop_if_regular(grid, track, series);
            OBSERVE(grid, series_stale, series);
        } else if (!track && stale_from >= earliest) {
            OBSERVE(grid, series_stale, series);
        }
    }
}

static void on_series_released(void *context, struct series *series)
{
    struct grid *grid = context;
    struct track *track = series->data;

    OBSERVE(grid, series_released, series);
    if (!track)
        return;
    if (track->tally)
        track->tally->holders--;
    store_release(track->backlog);
    recent_release(&track->recent, &grid->recent);
    grid->recent.series--;
    free(track);
}

/* A value holds until the next, but not across the time that its host was down. */
static void mark_gap(struct grid *grid, const struct host *host, bool ends)
{
    const struct series *series;

    for (size_t at = 0; (series = host_next_series(host, &at));) {
        struct track *track = series->data;

        if (track && !metadata_is_total(series->metadata))
            recent_add(&track->recent, &grid->recent, ends ? host->heard : host->heard + 1,
                       ends ? track->level : NAN);
    }
}

bool presence_check(struct grid *grid, struct host *host, double now)
{
    struct presence *presence = host->data;
    bool up = host_is_up(host, now);

    if (presence && presence->up == up)
        return up;
    if (presence)
        mark_gap(grid, host, up);
    else if ((presence = host->data = calloc(1, sizeof *presence)))
        namesakes_join(host);
    else
        return up;
    presence->up = up;
    OBSERVE(grid, host_turned, host, up);
    return up;
}

static void on_host_heard(void *context, struct host *host)
{
    struct grid *grid = context;
    const struct presence *presence = host->data;

    if (!presence || !presence->up)
        presence_check(grid, host, clock_monotonic());
    OBSERVE(grid, host_heard, host);
}

static void on_host_released(void *context, struct host *host)
{
    namesakes_leave(host);
    OBSERVE((struct grid *)context, host_released, host);
    free(host->data);
}

struct model_observer tracks_observer(struct grid *grid)
{
    return (struct model_observer){.series_set = on_series_set,
                                   .host_heard = on_host_heard,
                                   .series_released = on_series_released,
                                   .host_released = on_host_released,
                                   .context = grid};
}
