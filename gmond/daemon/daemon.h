/* gmond as a service: start-up, the loop, and reloading at SIGHUP. */
#pragma once

#include "daemon/options.h"

/* Returns after SIGTERM or SIGINT. */
int daemon_run(const struct options *options, struct error *error);
