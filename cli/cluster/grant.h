/* What Slurm has granted on this machine, if this process runs in one of its allocations. */
#pragma once

#include "cluster/service.h"

/* Adds the worker's flags that keep it to that, and tell it when the allocation ends. */
void grant_add_flags(struct service *worker);
