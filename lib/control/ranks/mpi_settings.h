/* What the MPIs must be told, through their environment, to run on a job's nodes. It is the same
 * for `vagus mpirun` and for a plain mpirun in a script. */
#pragma once

#include "base/net/interface.h"

/* Both add NAME=VALUE to a string list, but for what the user has set. */

/* For a launcher. `network` is the subnet on which the hosts are to find each other. */
void mpi_settings_for_launcher(const char *network, struct pack *variables);

/* For a rank, on a node that the head knows by an address of this interface. */
void mpi_settings_for_rank(const struct interface *interface, struct pack *variables);

/* One more such setting. */
void mpi_settings_add(struct pack *variables, const char *name, const char *value);
