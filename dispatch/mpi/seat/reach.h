/* Whether every host can connect to every other. Where one cannot, MPI would hang. */
#pragma once

#include "mpi/seat/plan.h"

/* A collective. Stores the index of the host that most failures involve, or -1 if there are none.
 * Each host logs its first. */
int reach_check(const struct plan *plan, struct vagus_group *seats, int *culprit,
                struct error *error);
