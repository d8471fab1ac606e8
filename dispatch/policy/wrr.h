/* Smooth weighted round-robin: weights 5, 1, 1 give a a b a c a a, never a a a a a b c.
 * Every call costs O(log nodes). */
#pragma once

#include <stddef.h>

struct wrr;

struct wrr *wrr_create(void);
void wrr_destroy(struct wrr *wrr);

/* Takes effect at the next pick. Zero takes the node out of the rotation. Fails only for lack of
 * memory, with a node beyond all earlier ones. */
int wrr_set_weight(struct wrr *wrr, size_t node, double weight);

/* Both return -1 with errno EAGAIN while every weight is zero. A peek does not use up the turn. */
int wrr_peek(const struct wrr *wrr, size_t *node);
int wrr_pick(struct wrr *wrr, size_t *node);
