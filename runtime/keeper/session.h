/* A keeper's session with the coordinator. On a cluster it is made again whenever it is lost, with
 * this head or the next, and no frame is lost or repeated: see control/ranks/protocol.h. */
#pragma once

#include "base/link.h"
#include "keeper/entry.h"

/* The first byte of a note that one keeper has the coordinator forward to another. 1 to 4 were for
 * streams, in the first release. */
enum note {
    NOTE_DIAL = 0,   /* it is the receiver's turn */
    NOTE_RELAY = 5,  /* the sender waits at the relay */
    NOTE_TUNNEL = 6, /* u32 serial, u16 port, string source address: see tunnel.h */
};

struct session;

/* Takes over `socket`. `closed` is called only when the session is lost for good. */
struct session *session_create(struct event_base *base, const struct entry *entry, int socket,
                               const struct link_handlers *handlers, void *context);
void session_destroy(struct session *session);

/* As link_begin and link_end. */
struct pack *session_begin(struct session *session, uint16_t type);
struct pack *session_begin_note(struct session *session, uint32_t member, enum note note);
void session_end(struct session *session);
