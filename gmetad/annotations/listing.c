#include "annotations/listing.h"

#include <string.h>

#include "base/host_list.h"
#include "base/json.h"

static bool concerns(const struct annotation *annotation, struct string_list hosts,
                     const struct annotation_query *query)
{
    if (*query->cluster && *annotation->cluster && strcmp(query->cluster, annotation->cluster) != 0)
        return false;
    return !*query->host || !*annotation->hosts || strcmp(query->host, annotation->hosts) == 0 ||
           host_list_has(hosts, query->host);
}

void annotation_listing_add(void *context, const struct annotation *annotation,
                            struct string_list hosts)
{
    struct annotation_listing *listing = context;
    const struct annotation_query *query = listing->query;

    if ((query->kind < 0 || query->kind == (int)annotation->kind) &&
        annotation->start <= query->end && !(annotation->end < query->start) &&
        concerns(annotation, hosts, query))
        listing->failed |= array_push(&listing->chosen, *annotation) < 0;
}

static int newest_first(const void *left, const void *right)
{
    const struct annotation *one = left, *other = right;

    if (one->start != other->start)
        return one->start < other->start ? 1 : -1;
    return (one->id < other->id) - (one->id > other->id);
}

json_t *annotation_listing_finish(struct annotation_listing *listing, double dropped_before)
{
    json_t *list = listing->failed ? NULL : json_array();
    size_t total = listing->chosen.count;

    array_sort(&listing->chosen, newest_first);
    for (size_t i = 0; i < total && i < listing->query->limit; i++)
        json_append(&list, annotation_json(&listing->chosen.items[i]));
    array_release(&listing->chosen);
    return json_pack("{so sI so}", "annotations", list, "total", (json_int_t)total,
                     "dropped_before", json_of_number(dropped_before));
}
