/* A seat's part in what bridge/map.h describes. */
#pragma once

#include "mpi/seat/plan.h"

struct event_base;
struct bridge;

struct bridge *bridge_create(struct event_base *base, const struct plan *plan,
                             struct vagus_group *seats, struct error *error);
void bridge_destroy(struct bridge *bridge);

/* Adds the variables that make a child load the library to a string list. Accepts NULL. */
void bridge_add_variables(const struct bridge *bridge, struct pack *variables);
