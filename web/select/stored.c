#include "select/stored.h"

#include <stdio.h>
#include <string.h>

#include "base/string_list.h"

int stored_list(const struct view_archive *archive, struct view_place place, struct pack *names,
                struct error *error)
{
    return archive ? archive->list(archive, place, names, error) : 0;
}

int64_t stored_written(const struct view_archive *archive, struct view_place place,
                       const char *metric)
{
    return archive ? archive->written(archive, place, metric) : -1;
}

static int each_of_cluster(const struct view_archive *archive, const char *cluster,
                           struct pattern *pattern, stored_visitor *visit, void *state,
                           struct error *error)
{
    struct pack hosts = {0};
    int result = stored_list(archive, (struct view_place){cluster, NULL}, &hosts, error);
    const struct string_list names = string_list_of(&hosts);

    STRING_LIST_EACH (host, names) {
        pattern_begin_host(pattern);
        if (result == 0 && (result = pattern_match(pattern, host, error)) > 0)
            result = visit(state, (struct view_place){cluster, host}, error);
    }
    pack_release(&hosts);
    return result;
}

int stored_each_host(const struct view_archive *archive, const char *cluster,
                     struct pattern *pattern, stored_visitor *visit, void *state,
                     struct error *error)
{
    struct pack clusters = {0};
    int result = stored_list(archive, (struct view_place){0}, &clusters, error);
    const struct string_list names = string_list_of(&clusters);

    STRING_LIST_EACH (name, names)
        if (result == 0 && (!*cluster || lookup_means(cluster, name)))
            result = each_of_cluster(archive, name, pattern, visit, state, error);
    pack_release(&clusters);
    return result;
}

int stored_find_cluster(const struct view_archive *archive, const char *key, const char *wanted,
                        char name[MODEL_NAME_SIZE], struct error *error)
{
    struct pack clusters = {0};
    const int result = stored_list(archive, (struct view_place){0}, &clusters, error);
    const struct string_list names = string_list_of(&clusters);

    *name = '\0';
    STRING_LIST_EACH (candidate, names)
        if (lookup_means(wanted, candidate))
            snprintf(name, MODEL_NAME_SIZE, "%s", candidate);
    pack_release(&clusters);
    return result < 0 || *name ? result : lookup_no_cluster(key, wanted, error);
}

struct host_search {
    const char *wanted;
    bool ignores_case;
    struct host_name *found;
};

static int compare_host(void *state, struct view_place place, UNUSED struct error *error)
{
    const struct host_search *search = state;
    struct host_name *found = search->found;

    if ((lookup_means(search->wanted, place.host) ||
         (search->ignores_case && strcasecmp(search->wanted, place.host) == 0)) &&
        (!*found->host || strcmp(place.cluster, found->cluster) < 0)) {
        snprintf(found->cluster, sizeof found->cluster, "%s", place.cluster);
        snprintf(found->host, sizeof found->host, "%s", place.host);
    }
    return 0;
}

int stored_find_host(const struct view_archive *archive, const char *cluster, const char *key,
                     const char *wanted, struct host_name *found, struct error *error)
{
    struct host_search search = {wanted, archive && archive->lower_case_hosts, found};

    *found->host = '\0';
    if (stored_each_host(archive, cluster, NULL, compare_host, &search, error) < 0)
        return -1;
    return *found->host ? 0 : lookup_no_host(cluster, key, wanted, error);
}
