/* The built-in sources. Those that Ganglia has keep its names, types, units and limits. */
#pragma once

#include "collect/kept_files.h"
#include "collect/prober.h"
#include "config/config.h"
#include "metric/metric.h"

struct event_base;

/* All that it points to must outlive the sources, but for the prober, which goes just before. */
struct collect_settings {
    struct event_base *base;
    const struct config *config;
    uint32_t started; /* when this gmond did, since the epoch */
    struct prober *prober;
    kept_files *kept;
};

typedef struct source *source_constructor(const struct collect_settings *settings);

source_constructor core_source_create, system_source_create, cpu_source_create, load_source_create,
    memory_source_create, network_source_create, disk_source_create, node_source_create;

/* All of those. The last entry is NULL. */
extern source_constructor *const BUILT_IN_SOURCES[];

/* Whether a `module` section of that name means code that is built in. */
bool collect_has_module(const char *name);
