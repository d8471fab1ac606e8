/* A `listen` line: Ganglia's datagrams and sFlow's, heard directly into one cluster. */
#pragma once

#include "grid/grid.h"
#include "lookup/lookup.h"

struct channel;

struct channel_counts {
    uint64_t received;
    uint64_t dropped; /* by the kernel, as malformed, or at a cap */
};

/* Fails for a port that is forbidden, or that is taken and not `was_ours`. That one, and a name,
 * address or route that is not there yet, is a problem and is tried again. All that it is given
 * must outlive it. */
struct channel *channel_create(struct grid *grid, const struct channel_config *config,
                               bool was_ours, struct resolver *resolver, struct problems *problems,
                               struct error *error);
void channel_destroy(struct channel *channel);

const char *channel_cluster(const struct channel *channel);

/* Takes a datagram that came another way. */
void channel_take(struct channel *channel, const struct address *sender, const void *bytes,
                  size_t size);

struct channel_counts channel_counts(const struct channel *channel);
