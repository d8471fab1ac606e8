/* One light worker's connection, with the timing of dispatch/worker/head.c. */
#pragma once

#include "fleet.h"

struct node;

/* It first dials after `delay` seconds. */
struct node *node_create(struct fleet *fleet, unsigned number, double delay, struct error *error);
void node_destroy(struct node *node);
