/* The udp_recv_channels, which fill the cluster, and the tcp_accept_channels, which serve it. */
#pragma once

#include "config/config.h"
#include "ganglia/intake/intake.h"
#include "ganglia/udp/receiver.h"

struct listeners;

struct listener_counts {
    struct receiver_counts arrivals;
    struct intake_counts intake;
    uint64_t denied; /* datagrams, by an ACL */
    uint64_t clients_dropped;
};

/* A channel that fails for want of an address, a route or a name is tried again until it opens. A
 * deaf configuration opens none. `config` and `cluster` must outlive the listeners. */
struct listeners *listeners_create(struct event_base *base, const struct config *config,
                                   struct cluster *cluster, const struct intake_observer *observer,
                                   struct error *error);
void listeners_destroy(struct listeners *listeners);

struct listener_counts listeners_counts(const struct listeners *listeners);
