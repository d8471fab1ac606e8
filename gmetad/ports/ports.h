/* Ganglia's two ports: one dumps all XML at once, the other answers one request. */
#pragma once

#include "grid/grid.h"
#include "lookup/lookup.h"

struct ports;

/* Returns the JSON for /status, for the caller to free; or NULL. */
typedef char *ports_status(void *context);

struct ports_counts {
    uint64_t dumps;
    uint64_t queries;
};

/* Listens at once. */
struct ports *ports_create(struct grid *grid, struct resolver *resolver, ports_status *status,
                           void *context, struct error *error);
void ports_destroy(struct ports *ports);

struct ports_counts ports_counts(const struct ports *ports);
