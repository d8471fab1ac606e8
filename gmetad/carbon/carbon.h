/* Sends every sample of a host to Graphite's Carbon. While that is away or slow, lines wait, up to
 * a limit; it never holds up anything else. */
#pragma once

#include "config/config.h"
#include "ganglia/model/model.h"
#include "lookup/lookup.h"
#include "problems/problems.h"

struct carbon;

struct carbon_counts {
    uint64_t exported; /* lines that were queued */
    uint64_t dropped;
};

/* All that it is given must outlive it. */
struct carbon *carbon_create(struct event_base *base, const struct config *config,
                             struct resolver *resolver, struct problems *problems);
void carbon_destroy(struct carbon *carbon);

void carbon_export(struct carbon *carbon, const struct series *series, uint32_t time);

struct carbon_counts carbon_counts(const struct carbon *carbon);
