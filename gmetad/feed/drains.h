/* Which nodes the alerts want drained. Private to the feed. */
#pragma once

#include "feed/feed.h"

/* The body of a STREAM_DRAIN for the dispatcher of `cluster`. */
void drains_pack(struct pack *body, const struct grid *grid, const char *cluster,
                 const struct feed_settings *settings);
