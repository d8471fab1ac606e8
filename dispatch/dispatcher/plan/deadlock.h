/* A task may wait for a job that is too large for its slots, and that needs slots which waiting
 * tasks hold. Such a job would never start, so it is refused. */
#pragma once

#include "dispatcher/plan/memory.h"

void deadlocks_sweep(struct plan *plan);
