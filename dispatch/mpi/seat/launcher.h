/* The command line of an MPI's launcher, and the environments of a seat's children. */
#pragma once

#include "base/string_list.h"
#include "mpi/seat/plan.h"

/* Each adds to string_lists. */

/* For the launcher and its agents: this seat's own, and what stubs need. */
void launcher_add_environment(const struct plan *plan, struct pack *environment);

/* `environment` holds the above, and gets the settings that the user has not made. */
int launcher_add_command(const struct plan *plan, struct pack *words, struct pack *environment,
                         struct error *error);

/* For a rank: what the launcher gave its stub, but with what belongs to this task. */
void launcher_add_rank_environment(struct string_list given, struct pack *environment);
