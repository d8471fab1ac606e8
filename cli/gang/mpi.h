/* Which MPI a program was built for. */
#pragma once

#include "base/error.h"

/* Reads the value of --mpi. Returns "openmpi" or "mpich", or NULL. */
const char *mpi_parse(const char *name, struct error *error);

/* By the libraries that the program loads. For a script, or a program that loads neither, it is
 * that of the `mpiexec` on PATH, and a message says so. `folder` is where the program will run. */
const char *mpi_detect(const char *program, const char *folder, struct error *error);
