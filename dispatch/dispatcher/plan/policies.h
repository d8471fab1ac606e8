/* Tells each job's policy about changes to the nodes, and about the runs that begin and end. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Makes the job's policy if it has none, and tells it of the nodes that have changed. */
bool policies_update(struct job_turns *own);

void policies_hear(const struct change *change);

/* Call it after the job's needs have changed, since its policy ranks nodes for the old needs. */
void policies_start_over(struct job *job);
