/* One of Ganglia's C or Python modules, as a source for the collection groups. It is in the
 * schedule from when it has told its metrics until it fails, and is then started again. */
#pragma once

#include "plugin/context.h"

struct module;

/* Called once, when it has told its metrics or has failed for the first time. */
typedef void module_settled(void *listener);

/* `settings` must outlive it. It starts from the loop. */
struct module *module_create(const struct plugin_context *context, const struct extension *settings,
                             const char *path, module_settled *settled, void *listener,
                             struct error *error);
void module_destroy(struct module *module);

const struct source *module_source(const struct module *module);
