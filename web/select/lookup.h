/* Finding what a request names.
 *
 * JSON shows U+FFFD for the bytes of a name that are not UTF-8, and clients ask for what they were
 * shown, so that form is taken too. Each function fails with ENOENT, naming the parameter. */
#pragma once

#include "ganglia/model/model.h"
#include "ganglia/view.h"
#include "http/request.h"

/* Which of a request's parameters say where to look. */
struct place_parameters {
    const char *cluster;
    const char *host;
    const char *host_pattern;
};

extern const struct place_parameters API_PLACE;
extern const struct place_parameters EVERY_PLACE; /* takes no parameter */

/* Whether a request that says `wanted` names `name`. */
bool lookup_means(const char *wanted, const char *name);

/* The failures of the functions below, for those that look elsewhere. */
int lookup_no_cluster(const char *key, const char *name, struct error *error);
int lookup_no_host(const char *cluster, const char *key, const char *name, struct error *error);

/* A cluster or a lower grid. Copies its true name, or "" if the request names none. */
int lookup_member(const struct view *view, const struct request *request, const char *key,
                  char name[MODEL_NAME_SIZE], struct error *error);

/* In any cluster, if `cluster` is "". */
const struct host *lookup_host(const struct model *model, const char *cluster, const char *key,
                               const char *name, struct error *error);

/* The one of the parameters `cluster`, which is optional, and `host`. */
const struct host *lookup_requested_host(const struct view *view, const struct request *request,
                                         struct error *error);

/* NULL, and no error, if the host has none. */
const struct series *lookup_series(const struct host *host, const char *name);
