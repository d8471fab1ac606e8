/* Keeps each job's policy told of the nodes, and of the runs that begin and end. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Makes the job's policy if it has none, and tells it of the nodes that have changed. */
bool policies_update(struct job_turns *own);

void policies_hear(const struct change *change);

/* After the job's needs have changed, since its policy ranks the nodes of the former ones. */
void policies_start_over(struct job *job);
