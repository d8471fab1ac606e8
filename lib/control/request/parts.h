/* For the files of this folder alone. */
#pragma once

#include "control/request/request.h"

/* ---- task_io.c ---- */

/* Returns as request_read_option does. */
int task_io_read_option(struct job_request *request, int option, const char *value,
                        struct error *error);

/* Once the spec has its folder and its staged files. */
int task_io_finish(struct job_request *request, struct error *error);

/* ---- environment.c ---- */

void environment_finish(struct job_request *request);
