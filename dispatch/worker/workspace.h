/* Where, and as whom, a job's tasks run on this node. These block, and run as the job's call. A
 * failure says why this node cannot run the job, unless a visit was refused. */
#pragma once

#include "worker/jobs.h"

/* Admits the job's user, and finds its folder and shell. If its staged files are not here already,
 * sets job->staging to receive them, from their start. */
int workspace_prepare(struct job *job, struct call *call, struct error *error);

/* Writes the next part of the staged files. After the last, job->staging is NULL. */
int workspace_add_files(struct job *job, const struct pack *part, struct error *error);

void workspace_remove(struct job *job, struct call *call);
