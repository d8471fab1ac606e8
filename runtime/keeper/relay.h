/* A connection to another rank through the head's relay (dispatch/relay). Both ranks call it under
 * the same name, and then prove the job's secret to each other in TLS. */
#pragma once

#include "control/secure/handshake.h"
#include "keeper/entry.h"

/* What a rank needs to prove that it is of its job. */
struct credentials {
    const struct entry *entry;
    SSL_CTX *tls;
    struct key secret; /* these two come with the coordinator's WELCOME */
    uint32_t member;
};

struct relay_call;

/* One of the two is `first`. The call is freed after `done`. NULL if there is no way to the head.
 */
struct relay_call *relay_call(struct event_base *base, const struct credentials *credentials,
                              const char *name, bool first, handshake_bare_done *done,
                              void *context);

/* Before `done`, which is then never called. Accepts NULL. */
void relay_hang_up(struct relay_call *call);
