/* Which plugins and modules a configuration means, and where their files are. */
#pragma once

#include "config/config.h"

/* What it is given is valid during the call. A module's `settings` are the configuration's. */
typedef void finder_visitor(void *context, const struct extension *settings, const char *path);

/* Visits each name once: `plugin` sections that have a path, the files in plugin_dir, and then
 * those that ship with gmond. Fails for a plugin_dir that exists and cannot be read, having visited
 * the rest. */
int find_plugins(const struct config *config, finder_visitor *visit, void *context,
                 struct error *error);

/* Those that are not built in. It warns of any in a language that no host runs. */
void find_modules(const struct config *config, finder_visitor *visit, void *context);

/* Holds open each folder with plugins, modules or their hosts (base/passage.h), so that gmond can
 * still reach them after giving up root. */
void finder_keep_passages(const struct config *config);

/* The settings in the plugin's section, or else the defaults. */
struct extension finder_settings(const struct config *config, const char *name, bool is_module);
