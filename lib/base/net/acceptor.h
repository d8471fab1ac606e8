/* Accepts connections on the loop, and rests instead of spinning when descriptors run out. */
#pragma once

#include "base/net/address.h"

struct acceptor;
struct event_base;

/* `socket` is non-blocking and the callee's. `peer` means nothing for a local socket. */
typedef void acceptor_callback(void *context, int socket, const struct address *peer);

/* Takes over `listener`, even when it fails. The callback must not destroy the acceptor. */
struct acceptor *acceptor_create(struct event_base *base, int listener, acceptor_callback *accepted,
                                 void *context);
void acceptor_destroy(struct acceptor *acceptor);
