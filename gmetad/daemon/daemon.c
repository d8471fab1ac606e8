#include "daemon/private.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "control/state_folder.h"

enum { LAST_WRITES_SECONDS = 4 };

static void note_change(void *context)
{
    struct daemon *daemon = context;

    if (daemon->owner.changed)
        daemon->owner.changed(daemon->owner.context);
}

static void note_lasting_change(void *daemon)
{
    memory_note_change(((struct daemon *)daemon)->memory);
    note_change(daemon);
}

static bool save_alerts(void *daemon, bool is_urgent)
{
    return memory_note_alerts(((struct daemon *)daemon)->memory, is_urgent);
}

static void on_alerts_changed(void *daemon)
{
    feed_alerts_changed(((struct daemon *)daemon)->feed);
    save_alerts(daemon, false);
    note_change(daemon);
}

static void on_series_changing(void *context, const struct series *series)
{
    alerts_series_changing(((struct daemon *)context)->alerts, series);
}

static void on_series_set(void *context, struct series *series)
{
    struct daemon *daemon = context;

    feed_series_changed(daemon->feed, series);
    alerts_series_changed(daemon->alerts, series);
    memory_note_value(daemon->memory, series);
    note_change(daemon);
}

static void on_series_stale(void *context, const struct series *series)
{
    struct daemon *daemon = context;

    feed_series_changed(daemon->feed, series);
    alerts_series_changed(daemon->alerts, series);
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
    alerts_series_changed(daemon->alerts, series);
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
    const struct grid_observer observer = {.series_changing = on_series_changing,
                                           .series_set = on_series_set,
                                           .series_stale = on_series_stale,
                                           .series_sampled = on_series_sampled,
                                           .series_released = on_series_released,
                                           .host_heard = on_host_heard,
                                           .host_turned = on_host_turned,
                                           .host_released = on_host_released,
                                           .context = daemon};

    if (!(daemon->resolver = resolver_create(daemon->base)) ||
        !(daemon->annotations =
              annotations_create(daemon->base, daemon->store ? config->journal_dir : NULL)) ||
        !(daemon->alerts = alerts_create(
              daemon->base, &(struct alerts_settings){daemon->annotations, &daemon->problems,
                                                      on_alerts_changed, save_alerts, daemon})) ||
        !(daemon->grid = grid_create(daemon->base, config, &observer))) {
        error_system(error, "cannot start");
        return -1;
    }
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
                                            .start_small = config->rrd_start_small,
                                            .umask = config->umask},
                                .journal_folder = config->journal_dir,
                                .lower_case_hosts = !config->case_sensitive_hostnames,
                                .max_write_delay = config->max_write_delay,
                                .max_backlog = config->max_backlog};
    daemon->store = store_create(daemon->base, &daemon->store_settings, &daemon->problems, error);
    return daemon->store ? 0 : -1;
}

static struct channel *const *list_channels(void *daemon)
{
    return ((struct daemon *)daemon)->channels;
}

static void on_drained(void *daemon, const char *cluster, struct string_list nodes)
{
    annotations_set_drained(((struct daemon *)daemon)->annotations, cluster, nodes);
    note_change(daemon);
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
    daemon->feed = feed_create(daemon->grid,
                               &(struct feed_settings){.path = path ? path : beside_journal,
                                                       .problems = &daemon->problems,
                                                       .channels = list_channels,
                                                       .forget = requests_forget_host,
                                                       .answer = requests_answer_ask,
                                                       .drained = on_drained,
                                                       .each_alert = daemon_each_alert,
                                                       .context = daemon},
                               error);
    return daemon->feed ? 0 : -1;
}

static int start_memory(struct daemon *daemon, struct error *error)
{
    if (!daemon->store)
        return 0;
    daemon->memory = memory_create(daemon->grid, daemon->alerts, daemon->config->journal_dir);
    return daemon->memory ? 0 : error_no_memory(error);
}

int daemon_check_change(const struct config *from, const struct config *to, struct error *error)
{
    const char *fixed = config_difference(
        from, to,
        "@(write_rrds|rrd_rootdir|journal_dir|rras|keep_maxima|rrd_start_small|umask|"
        "case_sensitive_hostnames|unsummarized_*|scalable|stream_socket|follow_dispatcher|setuid*|"
        "debug_level)");

    return fixed ? error_set(error, EINVAL, "%s has changed, which takes a restart", fixed) : 0;
}

int daemon_configure(struct daemon *daemon, const struct config *config, struct error *error)
{
    daemon->config = config;
    grid_configure(daemon->grid, config);
    daemon->store_settings.max_write_delay = config->max_write_delay;
    daemon->store_settings.max_backlog = config->max_backlog;
    if (daemon->store)
        store_set_budget(daemon->store,
                         &(struct archive_budget){config->rrd_budget.amount,
                                                  config->rrd_budget.share, config->rrd_min_free});
    return parts_update(daemon, error);
}

int daemon_take_rules(struct daemon *daemon, struct error *error)
{
    return alerts_configure(daemon->alerts, daemon->config, daemon->grid->model) < 0
               ? error_no_memory(error)
               : 0;
}

void daemon_retire(struct daemon *daemon, const struct config *other)
{
    daemon->accepted = daemon->config;
    grid_retire_members(daemon->grid, other);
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
        daemon_take_rules(daemon, error) < 0 || daemon_configure(daemon, config, error) < 0 ||
        start_feed(daemon, error) < 0 || start_memory(daemon, error) < 0) {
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
    if (daemon->accepted)
        alerts_finish(daemon->alerts);
    memory_destroy(daemon->memory);
    daemon->memory = NULL;
    feed_destroy(daemon->feed);
    daemon->feed = NULL;
    parts_stop(daemon);
    grid_destroy(daemon->grid);
    alerts_destroy(daemon->alerts);
    annotations_destroy(daemon->annotations);
    if (daemon->store)
        write_out(daemon);
    store_destroy(daemon->store);
    resolver_destroy(daemon->resolver);
    free(daemon);
}

void daemon_set_owner(struct daemon *daemon, const struct daemon_owner *owner)
{
    daemon->owner = *owner;
    daemon->accepted = daemon->config;
}
