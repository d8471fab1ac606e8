/* What the options of an sbatch call say of each node that it will get. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A size that the options leave to the site's defaults is 0. */
struct promise {
    uint32_t nodes;
    uint32_t cpus, gpus;
    uint64_t memory;
    double seconds;
    bool has_gpus; /* though their count may be unknown */
};

/* It passes over options that it does not know, since Slurm has many more. */
int promise_read(int count, char *const *options, struct promise *promise, struct error *error);
