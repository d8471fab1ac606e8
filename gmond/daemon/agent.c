#include "daemon/agent.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/loop.h"
#include "collect/devices/devices.h"
#include "daemon/status.h"
#include "listen/listeners.h"
#include "plugin/plugins.h"

enum { MOST_SOURCES = 32 };

struct agent {
    struct agent_settings settings;
    struct announcer *announcer;
    struct listeners *listeners;
    struct schedule *schedule;
    struct plugins *plugins;
    struct prober *prober;
    struct source *sources[MOST_SOURCES];
    size_t source_count;
    struct event *cleanup;
};

static void on_cleanup(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct model *model = context;
    size_t before = model_counts(model).series;

    model_expire(model, clock_monotonic());
    if (model_counts(model).series < before)
        malloc_trim(0);
}

static void on_settled(void *context)
{
    const struct agent *agent = context;

    agent->settings.settled(agent->settings.context);
}

bool agent_measures(void *context, const char *name)
{
    const struct agent *agent = context;

    for (size_t i = 0; i < agent->source_count; i++) {
        if (source_has_metric(agent->sources[i], name))
            return true;
    }
    return false;
}

static bool is_disabled(const struct config *config, const char *module)
{
    for (size_t i = 0; i < config->modules.count; i++) {
        if (strcmp(config->modules.items[i].name, module) == 0 && !config->modules.items[i].enabled)
            return true;
    }
    return false;
}

static int add_source(struct agent *agent, struct source *source)
{
    if (!source)
        return -1;
    if (is_disabled(agent->settings.config, source->module)) {
        source->destroy(source);
        return 0;
    }
    agent->sources[agent->source_count++] = source;
    return schedule_add_source(agent->schedule, source);
}

static int add_sources(struct agent *agent)
{
    const struct agent_settings *own = &agent->settings;
    struct collect_settings settings = {own->base, own->config, own->started, agent->prober,
                                        own->kept};

    for (source_constructor *const *create = BUILT_IN_SOURCES; *create; create++) {
        if (add_source(agent, (*create)(&settings)) < 0)
            return -1;
    }
    for (const struct device_kind *const *kind = DEVICE_KINDS; *kind; kind++) {
        if (add_source(agent, devices_create(*kind, &settings)) < 0)
            return -1;
    }
    return add_source(
        agent, status_source_create(agent->announcer, agent->listeners, own->cluster->model));
}

static int start(struct agent *agent, struct error *error)
{
    const struct config *config = agent->settings.config;
    struct event_base *base = agent->settings.base;
    struct cluster *cluster = agent->settings.cluster;

    if (!(agent->announcer = announcer_create(base, config)))
        return error_no_memory(error);

    struct intake_observer observer = {announcer_ask, announcer_answer, agent->announcer};
    if (!(agent->schedule = schedule_create(base, config, agent->announcer, error)) ||
        !(agent->listeners = listeners_create(base, config, cluster, &observer, error)))
        return -1;
    agent->cleanup = loop_every(base, config->cleanup_interval, on_cleanup, cluster->model);
    if (!agent->cleanup)
        return error_no_memory(error);
    if (config->mute)
        return 0;

    struct plugin_context context = {
        base, config, agent->announcer, agent->schedule, agent_measures, on_settled, agent};
    if (!(agent->prober = prober_create(base)) || add_sources(agent) < 0 ||
        !(agent->plugins = plugins_create(&context, agent->settings.modules_only)))
        return error_no_memory(error);
    return 0;
}

struct agent *agent_create(const struct agent_settings *settings, struct error *error)
{
    struct agent *agent = calloc(1, sizeof *agent);

    if (!agent) {
        error_no_memory(error);
        return NULL;
    }
    agent->settings = *settings;
    if (start(agent, error) == 0)
        return agent;
    agent_destroy(agent);
    return NULL;
}

void agent_destroy(struct agent *agent)
{
    if (!agent)
        return;
    plugins_destroy(agent->plugins);
    prober_destroy(agent->prober);
    for (size_t i = 0; i < agent->source_count; i++) {
        schedule_remove_source(agent->schedule, agent->sources[i]);
        agent->sources[i]->destroy(agent->sources[i]);
    }
    schedule_destroy(agent->schedule);
    listeners_destroy(agent->listeners);
    announcer_destroy(agent->announcer);
    loop_free_event(agent->cleanup);
    free(agent);
}

const struct schedule *agent_schedule(const struct agent *agent)
{
    return agent->schedule;
}

void agent_visit_sources(const struct agent *agent,
                         void (*visit)(void *context, const struct source *source), void *context)
{
    for (size_t i = 0; i < agent->source_count; i++)
        visit(context, agent->sources[i]);
    if (agent->plugins)
        plugins_visit_modules(agent->plugins, visit, context);
}
