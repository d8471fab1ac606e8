/* MPI's errors as ours. */
#pragma once

#include "vagus/mpi.h"

/* Returns 0 for MPI_SUCCESS. Otherwise it sets errno and the message, and returns -1. */
int check_mpi(int code);

/* A duplicate whose calls return their errors. */
int duplicate_communicator(MPI_Comm given, MPI_Comm *own, int *rank, int *size);

int fail_for_memory(void);
