/* Whether a job could ever run. plan.h has the checks for a new one. */
#pragma once

#include "dispatcher/plan/memory.h"

/* After a node has proved unfit for it: only nodes that are connected count. */
int check_still_possible(const struct job *job, struct error *error);
