/* Everything that runs under one configuration. A reload replaces the agent, and keeps what was
 * heard. */
#pragma once

#include "collect/kept_files.h"
#include "config/config.h"
#include "metric/metric.h"
#include "schedule/schedule.h"

struct agent;

/* All that it points to must outlive the agent. */
struct agent_settings {
    struct event_base *base;
    const struct config *config;
    struct cluster *cluster;
    kept_files *kept;
    uint32_t started;  /* since the epoch */
    bool modules_only; /* run no plugins */

    /* Called once every module has described its metrics or has failed. Never called if gmond is
     * mute. */
    void (*settled)(void *context);
    void *context;
};

/* Opens the channels. Threads and plugins start from the loop, so give up root before it runs. */
struct agent *agent_create(const struct agent_settings *settings, struct error *error);
void agent_destroy(struct agent *agent);

const struct schedule *agent_schedule(const struct agent *agent);

/* Visits what groups can draw on: the built-in sources, then the modules. */
void agent_visit_sources(const struct agent *agent,
                         void (*visit)(void *context, const struct source *source), void *context);

/* Whether the agent in `context` has a built-in metric of that name. */
bool agent_measures(void *context, const char *name);
