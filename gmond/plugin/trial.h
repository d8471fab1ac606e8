/* Runs a plugin or module once, as the daemon would, and prints what it would send. */
#pragma once

#include "plugin/context.h"

/* `words` is the path and then KEY=VALUE parameters, which it cuts up. `module` names a Ganglia
 * module, or is NULL. A section of its name in the configuration holds. Of the context it uses
 * neither the announcer nor the schedule. Fails if anything was amiss, having printed the metrics
 * that were not. */
int trial_run(const struct plugin_context *context, const char *module, char **words,
              struct error *error);
