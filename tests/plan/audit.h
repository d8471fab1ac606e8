/* What must hold of any state. Each fails the test otherwise. */
#pragma once

#include "dispatcher/state/attempt.h"

/* Every count and index that events keep up is what a recount gives. */
void audit_counts(const struct state *state);

/* The attempt, which is new, overbooks nothing, and keeps to what its job and its user may. */
void audit_assignment(const struct attempt *attempt);
