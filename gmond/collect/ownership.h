/* Which processes are our own: this node's workers, and their descendants.
 *
 * A worker is known by its name and by the --dir on its command line, which every user may read
 * and which a worker of any release has. Without `worker_dir`, ours is the packaged unit's; where
 * that does not run, ours is any but those of `vagus run --local`. */
#pragma once

#include "collect/processes.h"
#include "config/config.h"

/* Sets `worker` and `task` of every process. Returns whether a worker of ours runs. */
bool ownership_mark(struct processes *processes, const struct config *config);
