/* A job of one task has nothing for a policy to learn from: it takes the fastest node with room.
 * Where few nodes are free, or few jobs have its needs, a look at each free node costs less than
 * bringing a ranking up to date. */
#pragma once

#include "dispatcher/plan/memory.h"

bool lone_needs_no_policy(const struct job *job);

/* Call it for each task that is to be placed. */
bool lone_is_cheaper(const struct job *job);

/* As policy_pick. */
bool lone_pick(const struct job *job, struct policy_pick *pick);
