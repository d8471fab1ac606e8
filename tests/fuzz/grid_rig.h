/* A grid without a store, for the targets that need one. Each call aborts on a fault. */
#pragma once

#include "grid/grid.h"
#include "ports/request.h"

struct grid *rig_create(bool scalable);
void rig_destroy(struct grid *grid);

/* Takes a document as a poll would, in two pieces, and sweeps it. */
void rig_poll(struct grid *grid, const void *document, size_t size);

/* The reply, made in small slices, must be a whole document. */
void rig_check_reply(struct grid *grid, const struct request *request);
