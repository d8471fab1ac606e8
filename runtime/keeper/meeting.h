/* How two ranks get their one connection. They take turns, so that no two attempts cross:
 *
 *  1. The younger one, with the higher member number, dials the older.
 *  2. If that fails the older one dials, which gets out through NAT.
 *  3. If that fails too both call the head's relay.
 *
 * Each way begins with a TLS handshake under the job's secret. A direct connection then drops TLS,
 * unless either rank asked for encryption. A rank that dials first tries whether the other is on
 * the same machine, and the two then share memory: see nearby.h. */
#pragma once

#include "keeper/relay.h"
#include "keeper/session.h"

struct meeting_settings {
    struct event_base *base;
    struct session *session;
    const struct credentials *credentials;
    bool encrypt;
    bool share_memory;
    void (*met)(void *context, uint32_t member, int socket, int memory); /* `memory` may be -1 */
    void *context;
};

struct meetings;

/* Listens at `address`, and fills in its port. */
struct meetings *meetings_create(const struct meeting_settings *settings, struct address *address,
                                 struct error *error);
void meetings_destroy(struct meetings *all);

void meetings_arrange(struct meetings *all, uint32_t member);

/* Takes every frame from the coordinator. For WELCOME, fill in the credentials first. */
void meetings_take_frame(struct meetings *all, uint16_t type, struct unpack *body);

/* Gives up all attempts to connect. Connections that are already open keep working. */
void meetings_lose_session(struct meetings *all);
