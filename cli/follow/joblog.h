/* GNU parallel's job log: a line for each task that has ended. Either program resumes from the
 * other's. */
#pragma once

#include "control/client/job.h"

enum joblog_resume {
    RESUME_NOTHING,
    RESUME_UNLOGGED, /* --resume */
    RESUME_FAILED,   /* --resume-failed: the unlogged and the failed */
};

struct joblog;

/* Reads the log if it resumes; the file is not written before joblog_open. A `path` that starts
 * with + is appended to, and - is standard output. */
struct joblog *joblog_create(const char *path, enum joblog_resume resume, struct error *error);
void joblog_destroy(struct joblog *joblog);

/* Whether an earlier run has dealt with the task. Accepts a NULL log. */
bool joblog_has(const struct joblog *joblog, uint32_t number);

/* Checks that the file can be written. What it holds stays until the first flush. */
int joblog_open(struct joblog *joblog, struct error *error);

/* Lines wait for the flush, so that a caller can write their tasks' output first. */
void joblog_add(struct joblog *joblog, const struct client_result *result, const char *command);
int joblog_flush(struct joblog *joblog, struct error *error);
