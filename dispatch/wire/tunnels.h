/* Byte streams carried inside a worker's link, so that clients on a node reach the dispatcher.
 * Each has a window of its own: a client that stops reading stalls nothing else. */
#pragma once

#include "base/link.h"

enum { TUNNELS_MAX = 8192 }; /* in one link */

struct tunnels;

/* Destroy them before the link. */
struct tunnels *tunnels_create(struct event_base *base, struct link *link);
void tunnels_destroy(struct tunnels *tunnels);

/* Joins a non-blocking socket to the tunnel `id`. Takes over the socket; on failure, or if it is
 * -1, the other end is told that the tunnel has closed. */
void tunnels_add(struct tunnels *tunnels, uint32_t id, int socket);

/* Takes the WIRE_TUNNEL_* frames and ignores others. */
void tunnels_receive(struct tunnels *tunnels, uint16_t type, struct unpack *body);
