/* One plugin: run at its own interval, its metrics sent when they change and once a minute. */
#pragma once

#include "plugin/context.h"
#include "plugin/lines.h"

struct plugin;

/* Copies `settings` and `path`, but for the rules, which must outlive it. The first run begins from
 * the loop. */
struct plugin *plugin_create(const struct plugin_context *context, const struct extension *settings,
                             const char *path, bool is_text, struct error *error);
void plugin_destroy(struct plugin *plugin);

/* Fills in the defaults for what a line has not set: the group, tmax and dmax. */
void plugin_complete(struct metric_description *description, const char *name, double interval);
