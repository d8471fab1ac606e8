/* Farms and weighted counts for an MPI program. Link libvagus, and libvagus-openmpi or
 * libvagus-mpich to match the MPI.
 *
 * Both calls are collective, and come between MPI_Init and MPI_Finalize, as does every call on
 * such a farm. They call MPI from the caller's thread alone. Errors are as in vagus/runtime.h. */
#pragma once

#include <mpi.h>

#include "vagus/dispatch.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The farm of vagus/dispatch.h, on a duplicate of the communicator. It does not grow, and a lost
 * rank ends the job, as ever in MPI.
 *
 * So a rank whose function hangs past a time limit is not killed. The task has its result, and the
 * rank gets no more until it returns. vagus_farm_destroy does not wait for it. If it still hangs
 * when the leader calls MPI_Finalize, that call aborts the job with status 124. */
struct vagus_farm *vagus_mpi_farm_over(MPI_Comm communicator);

/* Shares out `items` by the load of each rank's node, ready for MPI_Scatterv. Every rank gets the
 * same arrays, with an entry for each rank. `displacements` may be NULL. */
int vagus_mpi_weighted_counts(MPI_Comm communicator, int items, int *counts, int *displacements);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
