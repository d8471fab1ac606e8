/* How two ranks get their one connection. They take turns, so that no two attempts cross:
 *
 *  1. The younger one, with the higher member number, dials the older.
 *  2. If that fails the older one dials, which gets out through NAT.
 *  3. If that fails too the coordinator relays.
 *
 * Each way begins with a TLS handshake under the job's secret. A direct connection then drops TLS,
 * unless either rank asked for encryption. */
#pragma once

#include "base/link.h"
#include "base/net/address.h"

/* The first byte of what one keeper has the coordinator forward to another. */
enum meeting_signal {
    SIGNAL_DIAL = 0,   /* it is the receiver's turn */
    SIGNAL_RELAY = 1,  /* the sender has opened its end of a relay */
    SIGNAL_DATA = 2,   /* the rest is the relayed stream's next bytes */
    SIGNAL_CREDIT = 3, /* u32 bytes of DATA that have been passed on */
    SIGNAL_CLOSE = 4,
};

struct meeting_settings {
    struct event_base *base;
    struct link *session;
    bool encrypt;
    void (*met)(void *context, uint32_t member, int socket);
    void *context;
};

struct meetings;

/* Listens at `address`, and fills in its port. */
struct meetings *meetings_create(const struct meeting_settings *settings, struct address *address,
                                 struct error *error);
void meetings_destroy(struct meetings *all);

void meetings_arrange(struct meetings *all, uint32_t member);

/* Every frame from the coordinator. */
void meetings_take_frame(struct meetings *all, uint16_t type, struct unpack *body);

/* Only direct connections that already stand go on after this. */
void meetings_lose_session(struct meetings *all);
