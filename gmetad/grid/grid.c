#include "grid/private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/text.h"
#include "ganglia/model/roster.h"

enum { GANGLIA_GRID_STEP = 15, PATROL_SECONDS = 1 };

/* libevent's clock is coarse, so a timer may fire a few milliseconds early. */
#define EARLY_SECONDS 0.05

uint32_t metronome_beat(const struct grid *grid, struct event *timer, uint32_t step)
{
    double now = store_now(grid->store);
    double beat = floor((now + EARLY_SECONDS) / step) * step;

    loop_after(timer, beat + step - now);
    return (uint32_t)beat;
}

const struct summary *grid_summary(struct grid *grid)
{
    struct summary *summary = &grid->summary;
    const struct member *member;

    if (grid->summary_is_stale) {
        summary_begin_round(summary);
        for (size_t at = 0; (member = roster_next(&grid->members, &at));)
            summary_add_summary(summary, &member->summary);
        summary_publish(summary);
        grid->summary_is_stale = false;
    }
    summary->hosts_up = summary->hosts_down = 0;
    for (size_t at = 0; (member = roster_next(&grid->members, &at));) {
        summary->hosts_up += member->summary.hosts_up;
        summary->hosts_down += member->summary.hosts_down;
    }
    return summary;
}

static void on_beat(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct grid *grid = context;
    uint32_t time = metronome_beat(grid, grid->metronome, grid->step);

    grid_summary(grid);
    summary_store(&grid->summary, grid->store, NULL, time, grid->step);
}

static bool free_if_gone(void *item, double now)
{
    if (isfinite(now) && member_patrol(item, now))
        return false;
    member_destroy(item);
    return true;
}

static void on_patrol(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct grid *grid = context;

    roster_sweep(&grid->members, free_if_gone, grid->patrolled = clock_monotonic());
}

/* Ganglia's usual step, unless every member is heard directly and has a shorter step. */
static uint32_t step_of_grid(const struct config *config)
{
    const struct channel_config *channel;
    uint32_t step = config->sources ? GANGLIA_GRID_STEP : 1;

    DL_FOREACH (config->channels, channel)
        step = channel->step > step ? channel->step : step;
    return step < GANGLIA_GRID_STEP ? step : GANGLIA_GRID_STEP;
}

struct grid *grid_create(struct event_base *base, const struct config *config,
                         const struct grid_observer *observer)
{
    struct grid *grid = calloc(1, sizeof *grid);
    struct model_settings settings = MODEL_DEFAULTS;

    if (!grid)
        return NULL;
    settings.host_dmax = config->host_dmax;
    settings.observer = tracks_observer(grid);
    *grid = (struct grid){.base = base,
                          .config = config,
                          .observer = *observer,
                          .model = model_create(&settings),
                          .summary.descriptions = &grid->descriptions,
                          .recent.limit = config->recent_memory,
                          .patrol = loop_every(base, PATROL_SECONDS, on_patrol, grid),
                          .patrolled = clock_monotonic(),
                          .metronome = evtimer_new(base, on_beat, grid),
                          .step = step_of_grid(config)};
    if (!grid->model || !grid->patrol || !grid->metronome) {
        grid_destroy(grid);
        return NULL;
    }
    metronome_beat(grid, grid->metronome, grid->step);
    return grid;
}

void grid_configure(struct grid *grid, const struct config *config)
{
    struct model_settings settings = *model_settings(grid->model);

    grid->config = config;
    grid->recent.limit = config->recent_memory;
    grid->step = step_of_grid(config);
    settings.host_dmax = config->host_dmax;
    model_configure(grid->model, &settings);
}

void grid_destroy(struct grid *grid)
{
    if (!grid)
        return;
    grid->observer = (struct grid_observer){0};
    roster_sweep(&grid->members, free_if_gone, INFINITY);
    model_destroy(grid->model);
    summary_release(&grid->summary);
    pack_release(&grid->descriptions.key);
    loop_free_event(grid->patrol);
    loop_free_event(grid->metronome);
    free(grid);
}

bool grid_summarizes(const struct grid *grid, const char *metric)
{
    const struct names *beginnings = &grid->config->unsummarized;

    for (size_t i = 0; i < beginnings->count; i++)
        if (starts_with(metric, beginnings->items[i]))
            return false;

    /* sFlow names a virtual machine's metrics MACHINE.vSOMETHING. */
    const char *dot = strrchr(metric, '.');
    return !grid->config->unsummarized_sflow || !dot || dot[1] != 'v';
}
