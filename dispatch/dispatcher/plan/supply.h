/* Whether nodes that a pool could ask Slurm for would help a job. */
#pragma once

#include "dispatcher/state/job.h"
#include "dispatcher/state/node_pool.h"

/* Whether the pool's nodes could run a task of it, or all of a gang. If not, `why` says why. */
bool supply_would_do(const struct node_pool *pool, const struct job *job, struct error *why);

/* The first such pool, or NULL. */
const struct node_pool *supply_for(const struct job *job);
