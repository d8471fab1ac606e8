/* The hosts that have a folder in the archive, live or not. All of this blocks. */
#pragma once

#include "ganglia/model/model.h"
#include "ganglia/view.h"
#include "select/lookup.h"
#include "select/pattern.h"

struct host_name {
    char cluster[MODEL_NAME_SIZE];
    char host[MODEL_NAME_SIZE];
};

/* Returning -1 ends the listing with that error. */
typedef int stored_visitor(void *state, struct view_place place, struct error *error);

/* Those of `cluster`, or of all if that is "". */
int stored_each_host(const struct view_archive *archive, const char *cluster,
                     struct pattern *pattern, stored_visitor *visit, void *state,
                     struct error *error);

/* These fail as lookup_member and lookup_host do. */
int stored_find_cluster(const struct view_archive *archive, const char *key, const char *wanted,
                        char name[MODEL_NAME_SIZE], struct error *error);
int stored_find_host(const struct view_archive *archive, const char *cluster, const char *key,
                     const char *wanted, struct host_name *found, struct error *error);

/* As `list` and `written` of the archive, which may be NULL. */
int stored_list(const struct view_archive *archive, struct view_place place, struct pack *names,
                struct error *error);
int64_t stored_written(const struct view_archive *archive, struct view_place place,
                       const char *metric);
