/* All the modules and plugins of a configuration. */
#pragma once

#include "plugin/context.h"

struct plugins;

/* Copies `context`. Nothing starts before the loop runs. */
struct plugins *plugins_create(const struct plugin_context *context, bool modules_only);
void plugins_destroy(struct plugins *plugins);

void plugins_visit_modules(const struct plugins *plugins,
                           void (*visit)(void *context, const struct source *source),
                           void *context);
