/* The workers' connections, from the handshake on. */
#pragma once

#include "dispatcher/node.h"

/* Listens, and writes the address to dispatcher.address in the state folder. */
struct workers *workers_create(struct dispatcher *dispatcher, struct error *error);
void workers_destroy(struct workers *workers);

/* Closes the node's connection, if it has one. Its attempts stay. */
void workers_disconnect(struct node *node, int absence, const char *why);

/* Pings, and drops those that have gone silent. */
void workers_tick(struct workers *workers, double now);
