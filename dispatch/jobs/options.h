/* The options of vagus/jobs.h, for the other parts of the library that submit jobs. */
#pragma once

#include "control/request/request.h"
#include "vagus/jobs.h"

/* Both accept NULL. The request points into the options. */
int options_apply(const struct vagus_options *options, struct job_request *request,
                  struct error *error);
struct vagus_options *options_copy(const struct vagus_options *options);
