/* The TCP clients that are being sent the cluster's XML. */
#pragma once

#include "config/config.h"

struct clients;
struct event_base;

struct clients *clients_create(struct event_base *base, const struct config *config,
                               const struct cluster *cluster);
void clients_destroy(struct clients *clients);

/* Takes over `socket`. At max_clients the oldest client makes room, so that idle connections cannot
 * lock a poller out. */
void clients_serve(struct clients *clients, int socket, const struct address *peer,
                   const struct listen_channel *channel);

/* Those that were cut off, at a deadline or to make room. */
uint64_t clients_dropped(const struct clients *clients);
