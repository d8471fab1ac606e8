/* The frames that one end of a rank's session keeps until the other has confirmed them. */
#pragma once

#include "base/pack.h"

/* Start it zeroed, and release `frames`. */
struct unconfirmed {
    uint32_t first, end; /* numbers among all that were sent, from 0 */
    struct pack frames;  /* u16 type and bytes, for each */
};

void unconfirmed_add(struct unconfirmed *kept, uint16_t type, const void *body, size_t size);

/* Drops those before `count`. Returns false, and drops none, for a count that cannot be. */
bool unconfirmed_confirm(struct unconfirmed *kept, uint32_t count);

void unconfirmed_each(const struct unconfirmed *kept,
                      void (*send)(void *context, uint16_t type, const void *body, size_t size),
                      void *context);
