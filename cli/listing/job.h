/* The answer to a `job` query, as people read it. */
#pragma once

#include "listing/table.h"

/* The time that a job has left, unless it has ended. */
cell_writer cell_left;

/* What it asked for and used, the advice, its nodes, and any attempts that the answer lists. */
void job_print(const json_t *job);

/* For an answer about one task: its attempts, with their curves. */
void job_print_task(const json_t *job);
