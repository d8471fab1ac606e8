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

/* Gets the answer to query number `index`, or NULL and the reason. It borrows both. */
typedef void client_answered(void *context, size_t index, json_t *answer,
                             const struct error *error);

/* Sends an array of queries over one connection, many at a time, so that they share the syncs of
 * the journal. Answers may come in any order. Fails only if some were never answered. */
int client_query_each(const char *socket, const json_t *queries, client_answered *answered,
                      void *context, struct error *error);
