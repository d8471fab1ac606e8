/* Which plugins and modules a configuration means, and where their files are. */
#pragma once

#include <sys/stat.h>

#include "base/string_list.h"
#include "config/config.h"

/* What it is given is valid during the call. A module's `settings` are the configuration's. */
typedef void finder_visitor(void *context, const struct extension *settings, const char *path);

/* Whether there is a plugin_dir, and its path. */
bool finder_folder(const struct config *config, char folder[PATH_MAX]);

/* Adds the name and the path of each plugin in the folder to a string list. `examine` is stat, or
 * lstat to take links without following them. A missing folder has none. It blocks. */
int finder_list_folder(const char *folder, int (*examine)(const char *path, struct stat *file),
                       struct pack *files, struct error *error);

/* Visits each name once: `plugin` sections that have a path, the `files` of plugin_dir, and then
 * those that ship with gmond. It looks at no file. */
void find_plugins(const struct config *config, struct string_list files, finder_visitor *visit,
                  void *context);

/* Those that are not built in. It warns of any in a language that no host runs. */
void find_modules(const struct config *config, finder_visitor *visit, void *context);

/* A configuration may come from another distribution, so a path of find_modules is only a first
 * guess. If nothing is there, this replaces it with one in the usual folders. It blocks. */
void finder_locate_module(char path[PATH_MAX]);

/* Holds open each folder with plugins, modules or their hosts (base/passage.h), so that gmond can
 * still reach them after giving up root. */
void finder_keep_passages(const struct config *config);

/* The settings in the plugin's section, or else the defaults. */
struct extension finder_settings(const struct config *config, const char *name, bool is_module);
