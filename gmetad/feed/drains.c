#include "feed/drains.h"

#include <string.h>

struct wishes {
    const struct cluster *own; /* may be NULL */
    struct pack list;
};

/* A node is matched to the host of the same name in the dispatcher's cluster, if there is one. */
static void add_wish(void *context, const struct view_alert *alert)
{
    struct wishes *wishes = context;
    const struct cluster *own = wishes->own;

    if (alert->drains &&
        (!own || strcmp(alert->cluster, own->name) == 0 || !cluster_find_host(own, alert->host)))
        string_list_add_all(&wishes->list, alert->host, alert->name, NULL);
}

void drains_pack(struct pack *body, const struct grid *grid, const char *cluster,
                 const struct feed_settings *settings)
{
    struct wishes wishes = {.own = model_find_cluster(grid->model, cluster)};

    settings->each_alert(settings->context, add_wish, &wishes);
    pack_u32(body, (uint32_t)grid->config->max_drained.amount);
    pack_double(body, grid->config->max_drained.share);
    string_list_pack(body, string_list_of(&wishes.list));
    body->failed |= wishes.list.failed;
    pack_release(&wishes.list);
}
