/* What Slurm has granted on this machine, if this process runs in one of its allocations. */
#pragma once

#include "cluster/service.h"

/* Takes the folder of `vagus slurm-bin` off PATH, so that sbatch and its kin are Slurm's own. */
void grant_uncover_slurm(void);

/* Adds the flags that keep the worker within the grant, and tell it when the allocation ends. */
void grant_add_flags(struct service *worker);
