/* Where, and as whom, a job's tasks run on this node. */
#pragma once

#include "worker/jobs.h"

/* Admits the job's user, and finds its folder and shell. If its staged files are not here already,
 * sets job->staging to receive them. A failure says why this node cannot run the job. Blocks. */
int workspace_prepare(struct job *job, struct error *error);

/* Gives the private folder, once complete, to the job's user. */
int workspace_hand_over(struct job *job, struct error *error);
