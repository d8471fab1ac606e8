/* Finding the dispatcher, and asking it questions. Nothing in this folder prints, exits or touches
 * signals, so any program may use it. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "base/error.h"

/* The control socket of the cluster in `folder` (from --dir), or if that is NULL of the usual one.
 * Fails with ENOENT only when no cluster is named and none is found. */
int client_find(const char *folder, char socket[PATH_MAX], struct error *error);

/* Sends one query (docs/protocols.md) and returns the answer, which the caller releases. Takes over
 * `query`, which may be the NULL of a failed json_pack. */
json_t *client_query(const char *socket, json_t *query, struct error *error);
