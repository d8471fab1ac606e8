/* What gmond tells without serving: --check, --metrics, --bandwidth and --test-plugin.
 * Modules are asked for their metrics, but no channel is opened. */
#pragma once

#include "daemon/options.h"

int inspect(const struct options *options, struct error *error);
