/* Who may read the XML ports: loopback, and trusted_hosts. Their names are looked up anew each
 * minute, and no client's own claim to a name counts. */
#pragma once

#include "config/config.h"
#include "lookup/lookup.h"

struct trust;

struct trust *trust_create(struct event_base *base, const struct config *config,
                           struct resolver *resolver);
void trust_destroy(struct trust *trust);

bool trust_admits(const struct trust *trust, const struct address *peer);
