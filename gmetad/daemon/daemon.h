/* Builds gmetad's parts from a configuration, and connects them. */
#pragma once

#include "config/config.h"
#include "ganglia/view.h"

struct daemon;
struct event_base;

/* `config` must outlive the daemon. */
struct daemon *daemon_create(struct event_base *base, const struct config *config,
                             struct error *error);

/* Runs the loop for a few more seconds at most, to write the RRDs. The rest stays in the journal.
 */
void daemon_destroy(struct daemon *daemon);

/* All but `draw`. */
struct view daemon_view(struct daemon *daemon);

/* `changed`, which may be NULL, is called whenever a value, a host or an alert has changed. */
void daemon_watch(struct daemon *daemon, void (*changed)(void *context), void *context);
