/* Sends each datagram on every udp_send_channel. A channel that cannot be looked up, opened or sent
 * on is tried again until it works, and names are looked up anew each minute. */
#pragma once

#include "base/pack.h"
#include "config/config.h"

struct event_base;
struct outlet;

/* Called when a channel begins to work, or its address changes. Its receivers have then missed
 * everything so far. */
typedef void outlet_restored(void *context);

struct outlet *outlet_create(struct event_base *base, const struct config *config,
                             outlet_restored *restored, void *context);
void outlet_destroy(struct outlet *outlet);

/* The datagram is sent in this turn of the loop, together with the turn's others. A long burst is
 * spread out. For `is_movable`, see batch.h. */
void outlet_send(struct outlet *outlet, const struct pack *datagram, bool is_movable);

/* Datagrams that did not leave, once for each channel. */
uint64_t outlet_failures(const struct outlet *outlet);
