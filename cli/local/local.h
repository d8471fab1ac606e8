/* A cluster of this machine alone, for one `run`: a dispatcher and a worker in a temporary folder.
 * A child supervises them, and clears all away when this process ends, however it does. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Seconds that a client waits for its dispatcher to come back. */
enum { LOCAL_PATIENCE = 10 };

/* Start it zeroed. */
struct local_cluster {
    pid_t supervisor;
    char socket[PATH_MAX];
};

/* client_find, unless `local` is set. Where there is no cluster it says so, and sets `local`. */
int local_or_find_cluster(bool *local, const char *dir, char socket[PATH_MAX], struct error *error);

/* With 0 slots, the worker counts the usable cores. */
int local_start(struct local_cluster *cluster, uint32_t slots, struct error *error);

/* Returns when nothing is left of it. */
void local_stop(struct local_cluster *cluster);
