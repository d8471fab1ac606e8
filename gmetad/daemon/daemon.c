#include "daemon/private.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "control/state_folder.h"

enum { LAST_WRITES_SECONDS = 4 };

static void note_change(void *context)
{
    struct daemon *daemon = context;

    if (daemon->changed)
        daemon->changed(daemon->watcher);
}

static void note_lasting_change(void *daemon)
{
    memory_note_change(((struct daemon *)daemon)->memory);
    note_change(daemon);
}

static void on_series_set(void *context, struct series *series, bool is_first)
{
    struct daemon *daemon = context;

    feed_series_changed(daemon->feed, series);
    alerts_series_set(daemon->alerts, series, is_first);
    memory_note_value(daemon->memory, series);
    note_change(daemon);
}

static void on_series_stale(void *context, const struct series *series)
{
    struct daemon *daemon = context;

    feed_series_changed(daemon->feed, series);
    alerts_series_stale(daemon->alerts, series);
    note_lasting_change(daemon);
}

static void on_series_sampled(void *context, const struct series *series, uint32_t time)
{
    struct daemon *daemon = context;

    if (daemon->carbon)
        carbon_export(daemon->carbon, series, time);
}

static void on_series_released(void *context, struct series *series)
{
    struct daemon *daemon = context;

    feed_series_released(daemon->feed, series);
    alerts_series_released(daemon->alerts, series);
    note_lasting_change(daemon);
}

static void on_host_heard(void *context, struct host *host)
{
    feed_host_heard(((struct daemon *)context)->feed, host);
}

static void on_host_turned(void *context, struct host *host, bool up)
{
    struct daemon *daemon = context;

    feed_host_turned(daemon->feed, host, up);
    alerts_host_turned(daemon->alerts, host, up);
    note_lasting_change(daemon);
}

static void on_host_released(void *context, struct host *host)
{
    struct daemon *daemon = context;

    feed_host_released(daemon->feed, host);
    alerts_host_released(daemon->alerts, host);
    note_lasting_change(daemon);
}

static int start_grid(struct daemon *daemon, struct error *error)
{
    const struct config *config = daemon->config;
    const struct grid_observer observer = {.series_set = on_series_set,
                                           .series_stale = on_series_stale,
                                           .series_sampled = on_series_sampled,
                                           .series_released = on_series_released,
                                           .host_heard = on_host_heard,
                                           .host_turned = on_host_turned,
                                           .host_released = on_host_released,
                                           .context = daemon};

    if (!(daemon->resolver = resolver_create(daemon->base)) ||
        !(daemon->alerts =
              alerts_create(daemon->base, config->alerts, note_lasting_change, daemon)) ||
        (config->carbon.server &&
         !(daemon->carbon =
               carbon_create(daemon->base, config, daemon->resolver, &daemon->problems))) ||
        !(daemon->grid = grid_create(daemon->base, config, &observer)))
        return error_system(error, "cannot start");
    daemon->grid->store = daemon->store;
    return 0;
}

static int start_store(struct daemon *daemon, struct error *error)
{
    const struct config *config = daemon->config;

    if (!config->write_rrds)
        return 0;
    daemon->store_settings =
        (struct store_settings){.archive = {.root = config->rrd_rootdir,
                                            .rras = config->rras.items,
                                            .rra_count = config->rras.count,
                                            .keep_maxima = config->keep_maxima,
                                            .umask = config->umask},
                                .journal_folder = config->journal_dir,
                                .lower_case_hosts = !config->case_sensitive_hostnames,
                                .max_write_delay = config->max_write_delay,
                                .max_backlog = config->max_backlog};
    daemon->store = store_create(daemon->base, &daemon->store_settings, &daemon->problems, error);
    return daemon->store ? 0 : -1;
}

static int start_channels(struct daemon *daemon, struct error *error)
{
    const struct channel_config *config;
    size_t count;

    DL_COUNT(daemon->config->channels, config, count);
    struct channel **next = daemon->channels = calloc(count + 1, sizeof(struct channel *));
    if (!next)
        return error_no_memory(error);
    DL_FOREACH (daemon->config->channels, config)
        if (!(*next++ =
                  channel_create(daemon->grid, config, daemon->resolver, &daemon->problems, error)))
            return -1;
    return 0;
}

static int start_sources(struct daemon *daemon, struct error *error)
{
    const struct source_config *config;
    size_t count;

    DL_COUNT(daemon->config->sources, config, count);
    struct source **next = daemon->sources = calloc(count + 1, sizeof(struct source *));
    if (!next)
        return error_no_memory(error);
    DL_FOREACH (daemon->config->sources, config)
        if (!(*next++ = source_create(daemon->grid, config, daemon->resolver, &daemon->problems)))
            return error_no_memory(error);
    return 0;
}

static int start_feed(struct daemon *daemon, struct error *error)
{
    const char *path = daemon->config->stream_socket;
    char beside_journal[PATH_MAX];

    if (!path && !daemon->store)
        return 0;
    if (!path && file_path(beside_journal, error, "%s/" STATE_STREAM_SOCKET,
                           daemon->config->journal_dir) < 0)
        return -1;
    daemon->feed = feed_create(daemon->grid, path ? path : beside_journal, daemon->channels,
                               &daemon->problems, error);
    return daemon->feed ? 0 : -1;
}

static int start_memory(struct daemon *daemon, struct error *error)
{
    if (!daemon->store)
        return 0;
    daemon->memory = memory_create(daemon->grid, daemon->alerts, daemon->config->journal_dir);
    return daemon->memory ? 0 : error_no_memory(error);
}

static int start_slurm(struct daemon *daemon, struct error *error)
{
    if (!daemon->config->slurm.followed)
        return 0;
    daemon->slurm = slurm_create(daemon->base, daemon->config, &daemon->problems);
    return daemon->slurm ? 0 : error_no_memory(error);
}

struct daemon *daemon_create(struct event_base *base, const struct config *config,
                             struct error *error)
{
    struct daemon *daemon = calloc(1, sizeof *daemon);

    if (!daemon) {
        error_no_memory(error);
        return NULL;
    }
    daemon->base = base;
    daemon->config = config;
    daemon->started = clock_monotonic();
    if (start_store(daemon, error) < 0 || start_grid(daemon, error) < 0 ||
        start_channels(daemon, error) < 0 || start_sources(daemon, error) < 0 ||
        start_feed(daemon, error) < 0 || health_start(daemon, error) < 0 ||
        start_memory(daemon, error) < 0 || start_slurm(daemon, error) < 0 ||
        !(daemon->ports =
              ports_create(daemon->grid, daemon->resolver, status_report, daemon, error))) {
        daemon_destroy(daemon);
        return NULL;
    }
    return daemon;
}

static void on_last_writes(void *base, const char *failure)
{
    if (failure)
        log_info("not all is in the RRDs: %s", failure);
    event_base_loopbreak(base);
}

static void write_out(struct daemon *daemon)
{
    const struct timeval longest = clock_timeval(LAST_WRITES_SECONDS);

    if (store_flush(daemon->store, on_last_writes, daemon->base) == 0 &&
        event_base_loopexit(daemon->base, &longest) == 0)
        event_base_dispatch(daemon->base);
}

void daemon_destroy(struct daemon *daemon)
{
    if (!daemon)
        return;
    memory_destroy(daemon->memory);
    daemon->memory = NULL;
    slurm_destroy(daemon->slurm);
    ports_destroy(daemon->ports);
    feed_destroy(daemon->feed);
    loop_free_event(daemon->health);
    for (struct source **source = daemon->sources; source && *source; source++)
        source_destroy(*source);
    for (struct channel **channel = daemon->channels; channel && *channel; channel++)
        channel_destroy(*channel);
    grid_destroy(daemon->grid);
    alerts_destroy(daemon->alerts);
    carbon_destroy(daemon->carbon);
    if (daemon->store)
        write_out(daemon);
    store_destroy(daemon->store);
    resolver_destroy(daemon->resolver);
    free(daemon->sources);
    free(daemon->channels);
    free(daemon);
}

void daemon_watch(struct daemon *daemon, void (*changed)(void *context), void *context)
{
    daemon->changed = changed;
    daemon->watcher = context;
}
