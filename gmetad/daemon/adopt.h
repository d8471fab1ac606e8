/* gmetad --adopt: prepares folders that root has used, or has closed to others, for the user that
 * gmetad is about to become. */
#pragma once

#include "config/config.h"

/* Gives the RRDs and the journal to setuid_username, and rewrites the paths in `config` so that
 * they lead past closed folders. Call it as root, before any thread exists. */
int adopt_folders(struct config *config, struct error *error);

/* After a reload, rewrites the new settings' paths in the way that adopt_folders did, if it did. */
int adopt_route_paths(struct config *config, struct error *error);
