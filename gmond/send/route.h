/* A udp_send_channel, looked up and open. */
#pragma once

#include "config/config.h"

struct route {
    int socket;
    struct address destination;
    bool refuses_bundles; /* see batch.h */
};

/* Whether the channel holds a name, so that route_open may block on the resolver. */
bool route_needs_lookup(const struct send_channel *channel);

/* On failure the socket is -1. */
int route_open(const struct send_channel *channel, struct route *route, struct error *error);

/* The address that a name in gmond.conf stands for: one of `family` if it has any. It blocks. */
int route_resolve(const char *host, uint16_t port, int family, struct address *address,
                  struct error *error);
