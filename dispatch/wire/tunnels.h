/* Byte streams carried inside a worker's link, so that clients on a node reach the dispatcher.
 * Each has a window of its own: a client that stops reading stalls nothing else. */
#pragma once

#include <sys/types.h>

#include "control/message.h"

enum { TUNNELS_MAX = 8192 }; /* in one link */

struct tunnels;

/* Destroy them before the link. */
struct tunnels *tunnels_create(struct event_base *base, struct link *link, message_sender *send);
void tunnels_destroy(struct tunnels *tunnels);

/* Joins a non-blocking socket to the tunnel `id`. Takes over the socket; on failure, or if it is
 * -1, the other end is told that the tunnel has closed. */
void tunnels_add(struct tunnels *tunnels, uint32_t id, int socket);

/* The same, counted as that user's. */
void tunnels_add_for(struct tunnels *tunnels, uint32_t id, int socket, uid_t user);

#define TUNNELS_ANY_USER ((uid_t)-1)
size_t tunnels_count(const struct tunnels *tunnels, uid_t user);

/* Call it when the link has drained. Tunnels wait while it has a backlog, and then take turns. */
void tunnels_continue(struct tunnels *tunnels);

/* Takes TunnelData, TunnelCredit and TunnelClose, and ignores other kinds. */
void tunnels_receive(struct tunnels *tunnels, const Pb__Frame *frame);
