/* Nodes and jobs as the JSON of docs/protocols.md. NULL is for lack of memory. */
#pragma once

#include <jansson.h>

#include "dispatcher/session.h"

json_t *listing_nodes(const struct dispatcher *dispatcher);

/* `user` is "" for all users. */
json_t *listing_jobs(const struct session *asker, bool ended_too, const char *user, size_t limit);
json_t *listing_job(const struct session *asker, const struct job *job);
