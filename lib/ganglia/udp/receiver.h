/* Reads a UDP socket on the loop, many datagrams a call. In a stream of them it rests for a few
 * milliseconds between batches, since waking for each costs more than all the rest. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "ganglia/udp/udp.h"

struct event_base;
struct receiver;

/* `now` is clock_monotonic, read once a batch. It must not destroy the receiver. */
typedef void receiver_callback(void *context, const struct address *sender, const void *bytes,
                               size_t size, double now);

struct receiver_counts {
    uint64_t received;
    uint64_t oversized; /* among those received; not passed on */
    uint64_t overrun;   /* dropped by the kernel, because the socket's buffer was full */
};

/* Takes over `socket`, even when it fails. */
struct receiver *receiver_create(struct event_base *base, int socket, size_t most_bytes,
                                 receiver_callback *received, void *context);
void receiver_destroy(struct receiver *receiver);

/* A longer rest saves wake-ups. It is shortened if the socket's buffer could overflow meanwhile. */
void receiver_set_rest(struct receiver *receiver, double seconds);

/* A membership ends silently with its interface, as when a bond or VLAN is set up anew. This joins
 * again from time to time. `listening` is the socket's; its interface must outlive the receiver. */
int receiver_keep_joined(struct receiver *receiver, const struct udp_listening *listening);

struct receiver_counts receiver_counts(const struct receiver *receiver);
