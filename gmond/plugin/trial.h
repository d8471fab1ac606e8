/* Runs a plugin or module once, as the daemon would, and prints what it would send. */
#pragma once

#include "plugin/context.h"

/* `words` is the path and then KEY=VALUE parameters, which it modifies. `module` names a Ganglia
 * module, or is NULL. A section with the same name in the configuration applies. It does not use
 * the context's announcer or schedule. If anything is wrong it fails, after printing the good
 * metrics. */
int trial_run(const struct plugin_context *context, const char *module, char **words,
              struct error *error);
