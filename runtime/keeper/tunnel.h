/* Carries somebody else's TCP connection through the relay, to a port on another rank's node. That
 * is how MPI crosses between networks: see dispatch/mpi/bridge. */
#pragma once

#include "keeper/relay.h"
#include "keeper/session.h"

/* Start it zeroed but for the first two. */
struct rank_tunnels {
    struct event_base *base;
    const struct credentials *credentials;
    struct tunnel *all;
    uint32_t last_serial;
};

/* For the body of a KEEPER_TUNNEL. */
void tunnel_open(struct rank_tunnels *tunnels, struct session *session, struct unpack *request);

/* For the rest of a NOTE_TUNNEL from that member. */
void tunnel_accept(struct rank_tunnels *tunnels, uint32_t member, struct unpack *note);
void tunnel_close_all(struct rank_tunnels *tunnels);
