/* What gmond tells of a configuration without running it: --check, --metrics and --bandwidth.
 * Modules are asked for their metrics, but no channel is opened. */
#pragma once

#include "daemon/options.h"

int inspect(const struct options *options, struct error *error);
