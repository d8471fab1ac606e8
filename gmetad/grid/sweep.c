/* Samples a cluster, a slice of it at each turn of the loop. */
#include "grid/private.h"

#include <math.h>

#include "base/loop.h"

enum { SERIES_A_SLICE = 512 }; /* a query waits for a slice at each of its few turns */

static enum series_kind kind_of(const struct metadata *metadata)
{
    return metadata->slope == SLOPE_POSITIVE     ? SERIES_COUNTER
           : metadata->slope == SLOPE_DERIVATIVE ? SERIES_DERIVE
                                                 : SERIES_GAUGE;
}

static void store_series(const struct member *member, const struct series *series)
{
    const struct series_name name = {member->name, series->host->name, series->metadata->name};
    struct sample sample = {.value = series->number, .time = member->sweep.time};
    struct track *track = series->data;
    struct store *store = member->grid->store;

    /* A counter is stored under the time at which it was read, so that its rate is the real one. */
    if (metadata_is_total(series->metadata)) {
        if (!track->is_unstored)
            return;
        sample.time =
            (uint32_t)fmax(1, round(member->sweep.time - (member->sweep.as_of - series->updated)));
    }
    track->is_unstored = false;
    if (store_hold(store, &track->backlog, &name, kind_of(series->metadata), member->step) == 0)
        store_add(store, track->backlog, &sample);
}

static void sample_series(struct member *member, const struct series *series)
{
    struct grid *grid = member->grid;
    const struct track *track = series->data;

    if (track->tally && isfinite(series->number))
        tally_add(track->tally, series->number, track->level, 1);
    if (track->tally && track->tally->is_cpu_share) {
        const struct series *cpus = host_find_series(series->host, "cpu_num");

        tally_weigh(track->tally, series->number, cpus ? cpus->number : 1);
    }
    if (member->sweep.time == 0)
        return;
    grid->samples++;
    if (grid->store)
        store_series(member, series);
    OBSERVE(grid, series_sampled, series, member->sweep.time);
}

static void sample_host(struct member *member, const struct host *host)
{
    double as_of = member->sweep.as_of;
    bool is_up = host_is_up(host, as_of);
    const struct series *series;

    for (size_t at = 0; (series = host_next_series(host, &at));) {
        struct track *track = series->data;

        if (!track)
            continue;
        if (as_of - series->updated > RECENT_SECONDS)
            recent_trim(&track->recent, &member->grid->recent, as_of);
        if (is_up && !track->has_stopped && series->metadata->type != METRIC_STRING &&
            (track->listed_until == 0 || as_of < track->listed_until))
            sample_series(member, series);
    }
}

void sweep_continue(int unused UNUSED, short what UNUSED, void *context)
{
    struct member *member = context;
    struct sweep *sweep = &member->sweep;

    for (size_t work = 0; work < SERIES_A_SLICE;) {
        struct host *host = cluster_step_host(member->cluster, &sweep->cursor);

        if (!host) {
            sweep->running = false;
            member_publish(member, sweep->time);
            return;
        }
        work += 1 + host->series.count;
        if (host_expire(host, sweep->as_of))
            sample_host(member, host);
    }
    loop_after(member->sweeper, 0);
}

void member_sweep(struct member *member, uint32_t time, double as_of)
{
    if (member->sweep.running && member->sweep.time > 0) {
        member->grid->missed_sweeps++;
        return;
    }
    member->sweep = (struct sweep){.running = true, .time = time, .as_of = as_of};
    summary_begin_round(&member->summary);
    loop_after(member->sweeper, 0);
}
