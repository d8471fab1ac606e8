/* Whether a job could ever run. plan.h has the checks for a new one. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Checks again after a node has proved unfit for the job. Only connected nodes count. */
int check_still_possible(const struct job *job, struct error *error);
