/* A worker's HELLO, in three steps: whether it may join, what it has, and how the attempts that it
 * holds square with ours. */
#pragma once

#include "dispatcher/node.h"

/* Fails with EBUSY if it should try again later. */
int admit_check(const struct dispatcher *dispatcher, const char *name,
                const struct wire_hello *hello, struct error *error);

/* Leaves the node without a connection. */
struct node *admit_declare(struct dispatcher *dispatcher, const char *name,
                           const struct wire_hello *hello, struct error *error);

/* The node has its new link. `held` is the rest of the HELLO. */
void admit_connect(struct node *node, const Pb__Hello *hello);
