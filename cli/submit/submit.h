/* From a script or a command, with its options, to a job in the queue. */
#pragma once

#include "batch/batch.h"
#include "follow/follow.h"

extern const struct command command_submit;

int submit_run(int argc, char **argv);

/* Takes over a batch that has sbatch's command line. The words are the script and its arguments.
 * `awaited` is the job if it has been waited for, and else 0. */
struct follow_ending submit_as_sbatch(struct batch batch, char *const *words, int count,
                                      uint64_t *awaited);
