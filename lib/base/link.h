/* A framed connection on the event loop, over a plain or an encrypted socket.
 *
 * Handlers run only from the loop, never from inside a link_* call, and may destroy the link. */
#pragma once

#include "base/pack.h"

struct bufferevent;
struct event_base;
struct link;

/* For M_TRIM_THRESHOLD in a program that relays large frames: with less, malloc hands their
 * buffers back to the kernel after each one, and faults them in again for the next. */
enum { LINK_KEPT_HEAP = 8 << 20 };

struct link_handlers {
    /* `body` is valid during the call. Leaving it failed closes the link as malformed. */
    void (*frame)(void *context, uint16_t type, struct unpack *body);
    /* Called once, last. The owner must then destroy the link. */
    void (*closed)(void *context, const char *why);
    /* Optional: all that was sent has gone to the kernel. */
    void (*drained)(void *context);
};

/* Both take over the connection, even when they fail. `handlers` must outlive the link. */
struct link *link_create(struct bufferevent *stream, const struct link_handlers *handlers,
                         void *context);
struct link *link_from_socket(struct event_base *base, int socket,
                              const struct link_handlers *handlers, void *context);
void link_destroy(struct link *link);

/* Pack a body into what link_begin returns, then link_end sends it. A frame that cannot be
 * queued closes the link, so senders have no error to handle. */
struct pack *link_begin(struct link *link, uint16_t type);
void link_end(struct link *link);
void link_send(struct link *link, uint16_t type, const void *body, size_t size);

/* Bytes that the peer has not taken yet. A sender of bulk data should stop at a limit of its own,
 * and continue in `drained`. */
size_t link_backlog(const struct link *link);

/* How many frames have been queued so far. */
uint64_t link_frames_sent(const struct link *link);

/* While paused no frame is delivered or read, which pushes back on the peer. */
void link_set_paused(struct link *link, bool paused);

/* Delivers no more frames, sends what is queued (for a few seconds at most), then closes. */
void link_finish(struct link *link, const char *why);
