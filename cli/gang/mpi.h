/* Which MPI a program was built for, and where that one's launcher is. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

struct mpi {
    const char *name;        /* "openmpi" or "mpich"; NULL while unknown */
    char launcher[PATH_MAX]; /* "" if this machine has none */
};

/* Reads the value of --mpi. Returns the name, or NULL. */
const char *mpi_parse(const char *name, struct error *error);

/* Whether the program loads an MPI's library. `folder` is where it will run. */
bool mpi_is_linked_to(const char *program, const char *folder);

/* Fills in the MPI and the launcher, where the user has not named them. It goes by the library that
 * the program loads, and takes the launcher installed with that. For a script, or a program that
 * loads no MPI, it goes by PATH and says so. */
int mpi_complete(struct mpi *mpi, const char *program, const char *folder, struct error *error);
