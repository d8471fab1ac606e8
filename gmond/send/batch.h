/* The datagrams that leave in one system call.
 *
 * Most of a datagram's cost is its way through the kernel. With UDP_SEGMENT, several of one size
 * go that way as a bundle, which the kernel or the network card cuts into the same datagrams. */
#pragma once

#include <sys/uio.h>

#include "base/pack.h"
#include "send/route.h"

/* A batch fits the socket buffer that a receiver has by default. */
enum { BATCH_MOST_DATAGRAMS = 128 };

struct batch {
    unsigned count;
    struct iovec datagrams[BATCH_MOST_DATAGRAMS];
    bool is_movable[BATCH_MOST_DATAGRAMS];
};

/* Adds to a queue. Movable datagrams that follow one another are sent in order of size, the largest
 * first, and otherwise in their own order. Only they are bundled. */
void batch_enqueue(struct pack *queue, const struct pack *datagram, bool is_movable);

/* Takes the next ones from such a queue, and points into it. */
void batch_take(struct batch *batch, struct unpack *queue);

/* Returns how many left. If that is not all, errno says why. */
unsigned batch_send(struct batch *batch, struct route *route);
