/* Which hosts can connect to which. Where one cannot, MPI would hang without the bridge. */
#pragma once

#include "mpi/seat/plan.h"

/* A collective. It tries each pair of hosts in one network, and each host logs its first failure.
 * With `culprit` it then stores the index of the host that most failures involve, or -1 if there
 * are none. Without, or in a job that spans networks, it bridges what is out of reach. */
int reach_check(struct plan *plan, struct vagus_group *seats, int *culprit, struct error *error);
