/* gmetad's figures as the metrics of a host, so that they have history and can raise alerts. */
#include "daemon/private.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/text.h"

enum { HEALTH_SECONDS = 5 };

static void publish_figure(void *host, const struct view_figure *figure)
{
    const struct extra extras[] = {{"GROUP", "gmetad"}, {"TITLE", figure->help}};
    const struct value value = {.kind = VALUE_DOUBLE, .format = "%.0f", .number = figure->value};
    char name[MODEL_NAME_SIZE];
    const struct metadata metadata = {.name = name,
                                      .units = ends_with(figure->name, "_bytes")     ? "bytes"
                                               : ends_with(figure->name, "_seconds") ? "s"
                                                                                     : "",
                                      .type = METRIC_DOUBLE,
                                      .slope = ends_with(figure->name, "_total") ? SLOPE_POSITIVE
                                                                                 : SLOPE_BOTH,
                                      .tmax = HEALTH_SECONDS,
                                      .extras = extras,
                                      .extra_count = sizeof extras / sizeof *extras};

    snprintf(name, sizeof name, "gmetad_%s", figure->name);

    struct series *series = host_describe_series(host, &metadata, clock_monotonic());
    if (series)
        series_set_value(series, &value, clock_monotonic());
}

static void on_beat(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct daemon *daemon = context;
    const struct member *member = grid_find_member(daemon->grid, daemon->config->health_cluster);
    char name[MODEL_NAME_SIZE];
    struct utsname machine;

    /* Do not use the machine's own host name, or that host would never seem down. */
    uname(&machine);
    snprintf(name, sizeof name, "gmetad.%s", machine.nodename);

    struct host *host = cluster_add_host(member->cluster, name, "127.0.0.1", clock_monotonic());
    if (!host)
        return;
    host_set_limits(host, host->tmax, 0);
    host_hear(host, clock_monotonic());
    figures_visit(daemon, publish_figure, host);
}

int health_start(struct daemon *daemon, struct error *error)
{
    if (!daemon->config->health_cluster)
        return 0;

    struct member *member = grid_add_member(daemon->grid, daemon->config->health_cluster, false);
    if (!member || member_listen(member, daemon->grid->step) < 0 ||
        !(daemon->health = loop_every(daemon->base, HEALTH_SECONDS, on_beat, daemon)))
        return error_system(error, "cannot add health_cluster \"%s\"",
                            daemon->config->health_cluster);
    on_beat(-1, EV_TIMEOUT, daemon);
    return 0;
}
