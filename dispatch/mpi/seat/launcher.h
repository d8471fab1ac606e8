/* The command line of an MPI's launcher, and the environments of a seat's children. */
#pragma once

#include "base/string_list.h"
#include "mpi/seat/bridge.h"

/* Each adds to string_lists. `bridge` may be NULL. */

/* For the launcher and its agents: this seat's own, what stubs need, and the settings that the user
 * has not made. */
int launcher_add_environment(const struct plan *plan, const struct bridge *bridge,
                             struct pack *environment, struct error *error);

int launcher_add_command(const struct plan *plan, struct pack *words, struct error *error);

/* For a rank: what the launcher gave its stub, but with what belongs to this task. */
void launcher_add_rank_environment(const struct plan *plan, const struct bridge *bridge,
                                   struct string_list given, struct pack *environment);
