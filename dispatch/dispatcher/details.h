/* Attempts as the JSON of docs/protocols.md. NULL is for lack of memory. */
#pragma once

#include <jansson.h>

#include "dispatcher/session.h"

json_t *details_of_job(const struct session *asker, const struct job *job, size_t most_attempts);

/* Of one job, or with NULL of all. */
json_t *details_running(const struct session *asker, const struct job *only);

json_t *details_history(const struct node *node, double from, double to, size_t most_attempts);
