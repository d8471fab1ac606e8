/* Plain words on why tasks ran where they did, or why they wait. Every user may read them, so they
 * hold no commands or arguments. */
#pragma once

#include <jansson.h>

#include "dispatcher/job.h"

/* Whether no node would take a task of it even if all our other tasks ended. If so, with a clause
 * that says why. */
bool why_stuck(const struct job *job, struct error *why);

/* Whether it has tasks that wait, or is yet to get any. If so, with a clause that says why. */
bool why_waits(const struct job *job, struct error *why);

/* A clause to follow "ran on NODE: ". */
const char *why_placed(const struct job *job, struct policy_reason reason,
                       char text[POLICY_REASON_TEXT_SIZE]);

/* Arrays of sentences. */
json_t *why_job(const struct job *job);
json_t *why_task(const struct job *job, uint32_t index);
