/* Which MPI a program was built for. */
#pragma once

#include "base/error.h"

/* Reads the value of --mpi. Returns "openmpi" or "mpich", or NULL. */
const char *mpi_parse(const char *name, struct error *error);

/* By the libraries that the program loads, or NULL. `folder` is where it will run. */
const char *mpi_linked_to(const char *program, const char *folder);

/* The same. For a script, or a program that loads neither, it is that of the `mpiexec` on PATH, and
 * a message says so. */
const char *mpi_detect(const char *program, const char *folder, struct error *error);
