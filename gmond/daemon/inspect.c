#include "daemon/inspect.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/service.h"
#include "collect/devices/devices.h"
#include "daemon/agent.h"
#include "daemon/channels.h"
#include "plugin/trial.h"
#include "send/message.h"

enum { UDP_AND_IP_HEADER_BYTES = 28 };

struct traffic {
    struct speaker speaker;
    double repeat_interval;
    struct pack datagram;
    size_t metrics, of_devices;
    double bytes_a_second;
};

static void print_metric(void *module, const struct metric_description *description)
{
    printf("%-15s\t%s (module %s)\n", description->name,
           description->summary ? description->summary : "", (const char *)module);
}

static void print_source(void *context UNUSED, const struct source *source)
{
    for (size_t i = 0; i < source->count; i++)
        print_metric((void *)source->module, source->metrics[i].description);
    if (source->has_families)
        devices_visit(source, print_metric, (void *)source->module);
}

static void add_traffic(void *context, const struct collection_group *group,
                        const struct metric_description *description, const struct reading *reading)
{
    struct traffic *traffic = context;

    message_report(&traffic->speaker, description, reading, &traffic->datagram, NULL);

    double bytes = traffic->datagram.size + UDP_AND_IP_HEADER_BYTES;
    traffic->metrics++;
    traffic->of_devices += description->is_of_device;
    traffic->bytes_a_second += bytes / group->time_threshold;
    if (traffic->repeat_interval > 0) {
        message_describe(&traffic->speaker, description, &traffic->datagram, NULL);
        bytes += traffic->datagram.size + UDP_AND_IP_HEADER_BYTES;
        traffic->bytes_a_second +=
            bytes /
            fmax(traffic->repeat_interval, description->is_of_device ? DEVICES_REPEAT_SECONDS : 0);
    }
}

static void report(enum action action, const struct config *config, const struct agent *agent)
{
    struct traffic traffic = {speaker_of(config), announcer_repeat_interval(config)};

    schedule_visit(agent_schedule(agent), add_traffic, &traffic);
    pack_release(&traffic.datagram);
    if (action == ACTION_LIST_METRICS) {
        agent_visit_sources(agent, print_source, NULL);
    } else if (action == ACTION_BANDWIDTH) {
        printf("%f bytes/sec\n", traffic.bytes_a_second);
    } else {
        channels_print(config, traffic.metrics, traffic.of_devices);
        if (!config->mute)
            schedule_warn_of_unknown(agent_schedule(agent));
    }
}

static void on_settled(void *base)
{
    event_base_loopbreak(base);
}

static int test_plugin(const struct options *options, const struct config *config,
                       struct event_base *base, struct agent *agent, struct error *error)
{
    struct plugin_context context = {
        .base = base, .config = config, .is_built_in = agent_measures, .owner = agent};

    return trial_run(&context, options->module, options->words, error);
}

static int rehearse(const struct options *options, const struct config *config,
                    struct event_base *base, struct error *error)
{
    struct config unconnected = *config;
    struct model *model = model_create(&config->model);
    kept_files kept = {0};
    struct agent_settings settings = {.base = base,
                                      .kept = &kept,
                                      .config = &unconnected,
                                      .modules_only = true,
                                      .settled = on_settled,
                                      .context = base};
    struct agent *agent = NULL;

    unconnected.senders.count = unconnected.listeners.count = 0;
    unconnected.mute = false;
    if (options->action == ACTION_TEST_PLUGIN)
        unconnected.modules.count = 0;
    if (!model || !(settings.cluster = model_add_cluster(model, config->cluster)))
        error_system(error, "cannot use the settings of the cluster section");
    else
        agent = agent_create(&settings, error);

    int status = agent && event_base_dispatch(base) == 0 ? 0 : -1;
    if (status == 0 && options->action == ACTION_TEST_PLUGIN)
        status = test_plugin(options, config, base, agent, error);
    else if (status == 0)
        report(options->action, config, agent);
    agent_destroy(agent);
    kept_files_release(&kept);
    model_destroy(model);
    return status;
}

int inspect(const struct options *options, struct error *error)
{
    struct config *config = options->action == ACTION_TEST_PLUGIN && !options->config_path
                                ? config_parse("", "globals { setuid = no }", error)
                                : options_load_config(options, error);
    struct event_base *base = NULL;
    int status = -1;

    /* Modules run as the user that they will have. */
    if (config && config->user && service_become(config->user, error) < 0)
        log_warning("%s, which would stop gmond on this machine", error->text);
    log_set_debug(options->debug || options->action == ACTION_TEST_PLUGIN);
    if (config && (base = loop_create(error))) {
        status = rehearse(options, config, base, error);
        loop_destroy(base);
    }
    config_destroy(config);
    return status;
}
