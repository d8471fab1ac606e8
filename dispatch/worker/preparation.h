/* Makes a job ready on this node, off the loop, and tells the head whether it can run here.
 *
 *     PREPARING --> STAGING --> READY
 *
 * From any of these a job may become UNFIT, for good; or HELD_UP, while something that it needs
 * does not answer. Either way the head takes back the attempts that have not started. */
#pragma once

#include "worker/jobs.h"

/* For a new job. */
void preparation_begin(struct job *job);

/* For a job that the head has described again: tells it again how the job stands. */
void preparation_repeat(struct job *job);

/* While the disk is far behind, the link to the head is paused. */
void preparation_take_files(struct job *job, const Pb__Files *files);
bool preparation_pauses_link(const struct worker *worker);

/* The start of a task has hung at `place`. The job is ready again when that answers. */
void preparation_hold_up(struct job *job, const char *place, const char *why);

/* Call it when `starting` has gone down. */
void preparation_advance(struct job *job);

/* For a job that is not ready, and that the head no longer wants. */
void preparation_abandon(struct job *job);
