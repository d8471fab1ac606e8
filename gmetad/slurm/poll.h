/* One round of asking Slurm and writing down its answers. It holds all that it needs, so that it
 * can be left behind on its thread while a command hangs. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { SLURM_LONGEST_PERIOD = 6 * 3600 };

struct slurm_poll {
    char folder[PATH_MAX];   /* of the ledger */
    char programs[PATH_MAX]; /* the folder of Slurm's commands, with its slash; or "" */
    int64_t keep_seconds;
    int64_t period;  /* seconds that sacct is asked about at once; shorter after it has failed */
    bool asks_sacct; /* cleared if Slurm turns out to keep no accounts */

    /* Once it has run. A text is empty if all went well. */
    struct error queue_failure, accounts_failure;
    double queue_seconds; /* that squeue took */
};

/* Blocks. */
void slurm_poll_run(struct slurm_poll *poll);
