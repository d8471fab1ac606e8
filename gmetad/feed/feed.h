/* gmetad's end of its local socket: live values out; datagrams and requests to flush in. */
#pragma once

#include "grid/grid.h"
#include "input/channel.h"

struct feed;

/* `channels`, which ends with NULL, takes the datagrams. A socket that a full or read-only disk
 * keeps from being made is a problem, and is tried again. */
struct feed *feed_create(struct grid *grid, const char *path, struct channel *const *channels,
                         struct problems *problems, struct error *error);
void feed_destroy(struct feed *feed);

/* Each accepts a NULL feed. */
void feed_series_changed(struct feed *feed, const struct series *series); /* set, or gone stale */
void feed_series_released(struct feed *feed, const struct series *series);
void feed_host_heard(struct feed *feed, const struct host *host);
void feed_host_turned(struct feed *feed, const struct host *host, bool up);
void feed_host_released(struct feed *feed, const struct host *host);
