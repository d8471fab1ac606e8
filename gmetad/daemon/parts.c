/* The parts that a reload can replace. Each is started anew only if its directives have changed. */
#include "daemon/private.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"

static bool listens_on(const struct config *config, uint16_t port)
{
    for (const struct channel_config *each = config ? config->channels : NULL; each;
         each = each->next)
        if (each->endpoint.port == port)
            return true;
    return false;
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
        if (!(*next++ = channel_create(daemon->grid, config,
                                       listens_on(daemon->accepted, config->endpoint.port),
                                       daemon->resolver, &daemon->problems, error)))
            return -1;
    return health_start(daemon, error);
}

static void stop_channels(struct daemon *daemon)
{
    for (struct channel **channel = daemon->channels; channel && *channel; channel++)
        channel_destroy(*channel);
    free(daemon->channels);
    loop_free_event(daemon->health);
    daemon->channels = NULL;
    daemon->health = NULL;
    grid_stop_listening(daemon->grid);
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

static void stop_sources(struct daemon *daemon)
{
    for (struct source **source = daemon->sources; source && *source; source++)
        source_destroy(*source);
    free(daemon->sources);
    daemon->sources = NULL;
}

static int start_expected(struct daemon *daemon, struct error *error)
{
    const struct config *config = daemon->config;

    daemon->expected = expected_create(daemon->grid, clock_monotonic() + config->settle_time);
    return daemon->expected ? 0 : error_no_memory(error);
}

static void stop_expected(struct daemon *daemon)
{
    expected_destroy(daemon->expected);
    daemon->expected = NULL;
}

static int start_carbon(struct daemon *daemon, struct error *error)
{
    if (!daemon->config->carbon.server)
        return 0;
    daemon->carbon =
        carbon_create(daemon->base, daemon->config, daemon->resolver, &daemon->problems);
    return daemon->carbon ? 0 : error_no_memory(error);
}

static void stop_carbon(struct daemon *daemon)
{
    carbon_destroy(daemon->carbon);
    daemon->carbon = NULL;
}

static int start_slurm(struct daemon *daemon, struct error *error)
{
    if (!daemon->config->slurm.followed)
        return 0;
    daemon->slurm = slurm_create(daemon->base, daemon->config, &daemon->problems);
    return daemon->slurm ? 0 : error_no_memory(error);
}

static void stop_slurm(struct daemon *daemon)
{
    slurm_destroy(daemon->slurm);
    daemon->slurm = NULL;
}

static int start_ports(struct daemon *daemon, struct error *error)
{
    daemon->ports = ports_create(daemon->grid, daemon->resolver, status_report, daemon, error);
    return daemon->ports ? 0 : -1;
}

static void stop_ports(struct daemon *daemon)
{
    ports_destroy(daemon->ports);
    daemon->ports = NULL;
}

static const struct part {
    const char *directives;
    int (*start)(struct daemon *daemon, struct error *error);
    void (*stop)(struct daemon *daemon); /* also after a failed start */
} PARTS[PART_COUNT] = {
    {"data_source", start_sources, stop_sources}, /* first, since the health has their figures */
    {"@(listen|sflow_*|health_cluster)", start_channels, stop_channels},
    {"expect_hosts", start_expected, stop_expected},
    {"@(carbon_*|graphite_*)", start_carbon, stop_carbon},
    {"slurm_*", start_slurm, stop_slurm},
    {"@(xml_*|interactive_port|trusted_hosts|all_trusted)", start_ports, stop_ports},
};

static void stop_part(struct daemon *daemon, size_t index)
{
    PARTS[index].stop(daemon);
    config_release(daemon->parts[index]);
    daemon->parts[index] = NULL;
}

int parts_update(struct daemon *daemon, struct error *error)
{
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (daemon->parts[i] &&
            !config_difference(daemon->parts[i], daemon->config, PARTS[i].directives))
            continue;
        stop_part(daemon, i);
        if (PARTS[i].start(daemon, error) < 0)
            return -1;
        daemon->parts[i] = config_hold(daemon->config);
    }
    return 0;
}

void parts_stop(struct daemon *daemon)
{
    for (size_t i = PART_COUNT; daemon->grid && i-- > 0;)
        stop_part(daemon, i);
}
