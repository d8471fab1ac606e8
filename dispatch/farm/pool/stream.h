/* Messages over a socket, each after its size in 64 little-endian bits. No call blocks. */
#pragma once

#include <sys/uio.h>

#include "farm/carrier.h"

struct piece;

/* Start it zeroed but for the first. */
struct stream {
    int socket;
    struct piece *unsent;

    /* What has been read ahead, and the message that is coming. */
    uint8_t *ahead;
    size_t ahead_start, ahead_end;
    bool is_drained; /* the latest read found less than it had room for */
    struct delivery coming;
    size_t received;
};

/* Shuts the socket down, so that the peer sees the end even if a child holds it too. */
void stream_close(struct stream *stream);

/* Sends `start`, from a copy of what the kernel does not take at once, and then the parts, which it
 * borrows. Fails for lack of memory only: stream_receive tells of a peer that has gone. */
int stream_send(struct stream *stream, const void *start, size_t size, const struct iovec *parts,
                int count);

/* Call it when the socket is writable, for as long as something is `unsent`. */
void stream_flush(struct stream *stream);

/* Returns 1 with a message, 0 when it is time to wait for the socket, or -1 at its end. */
int stream_receive(struct stream *stream, struct delivery *delivery);
