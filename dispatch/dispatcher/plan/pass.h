/* A pass: serves the first job of the first user, again and again, while there is room. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Returns false if it stopped early, so as not to hold up the loop. */
bool pass_run(struct plan *plan);
