#include "select/lookup.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "http/parameter.h"

const struct place_parameters API_PLACE = {"cluster", "host", "host_regex"};
const struct place_parameters EVERY_PLACE = {"", "", ""};

static bool was_repaired(const char *name)
{
    return strstr(name, "\xef\xbf\xbd");
}

bool lookup_means(const char *wanted, const char *name)
{
    struct pack repaired = {0};

    if (strcmp(name, wanted) == 0)
        return true;
    if (!was_repaired(wanted))
        return false;
    pack_as_utf8(&repaired, name, strlen(name) + 1);
    bool same = !repaired.failed && strcmp((const char *)repaired.data, wanted) == 0;
    pack_release(&repaired);
    return same;
}

int lookup_no_cluster(const char *key, const char *name, struct error *error)
{
    return error_set(error, ENOENT, "%s: no cluster is called \"%.255s\"", key, name);
}

int lookup_no_host(const char *cluster, const char *key, const char *name, struct error *error)
{
    return error_set(error, ENOENT, "%s: no host%s%s is called \"%.255s\"", key,
                     *cluster ? " of " : "", cluster, name);
}

struct member_search {
    const char *wanted;
    char *found;
};

static void compare_member(void *context, const struct view_member *member)
{
    struct member_search *search = context;

    if (strcmp(member->name, search->wanted) == 0 ||
        (!*search->found && lookup_means(search->wanted, member->name)))
        snprintf(search->found, MODEL_NAME_SIZE, "%s", member->name);
}

int lookup_member(const struct view *view, const struct request *request, const char *key,
                  char name[MODEL_NAME_SIZE], struct error *error)
{
    struct member_search search = {parameter(request, key), name};

    *name = '\0';
    if (!search.wanted)
        return 0;
    view->each_member(view->context, compare_member, &search);
    if (!*name)
        return lookup_no_cluster(key, search.wanted, error);
    return 0;
}

static const struct host *find_host(const struct cluster *cluster, const char *name)
{
    const struct host *host = cluster_find_host(cluster, name);

    if (host || !was_repaired(name))
        return host;
    for (size_t at = 0; (host = cluster_next_host(cluster, &at));)
        if (lookup_means(name, host->name))
            break;
    return host;
}

const struct host *lookup_host(const struct model *model, const char *cluster, const char *key,
                               const char *name, struct error *error)
{
    const struct cluster *candidate;
    const struct host *host;

    for (size_t at = 0; (candidate = model_next_cluster(model, &at));)
        if ((!*cluster || strcmp(cluster, candidate->name) == 0) &&
            (host = find_host(candidate, name)))
            return host;
    lookup_no_host(cluster, key, name, error);
    return NULL;
}

const struct host *lookup_requested_host(const struct view *view, const struct request *request,
                                         struct error *error)
{
    const char *name = parameter_required(request, API_PLACE.host, error);
    char cluster[MODEL_NAME_SIZE];

    if (!name || lookup_member(view, request, API_PLACE.cluster, cluster, error) < 0)
        return NULL;
    return lookup_host(view->model, cluster, API_PLACE.host, name, error);
}

const struct series *lookup_series(const struct host *host, const char *name)
{
    const struct series *series = host_find_series(host, name);

    if (series || !was_repaired(name))
        return series;
    for (size_t at = 0; (series = host_next_series(host, &at));)
        if (lookup_means(name, series->metadata->name))
            break;
    return series;
}
