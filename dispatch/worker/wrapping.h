/* When a task runs under dispatch/wrapper, and what that is told. */
#pragma once

#include "worker/jobs.h"

/* Adds the wrapper's path and options to a string_list, or nothing if the task needs none. */
int wrapping_add_words(struct pack *words, const struct job *job, const Pb__Start *start,
                       struct error *error);

/* Whether files of the job's tasks may be with its courier when they end. */
bool wrapping_returns_files(const struct job *job);
