#include "grid/namesakes.h"

#include <string.h>

static struct presence *presence_of(const struct host *host)
{
    return host->data;
}

void namesakes_join(struct host *host)
{
    const struct cluster *cluster;

    presence_of(host)->namesake = host;
    for (size_t at = 0; (cluster = model_next_cluster(host->cluster->model, &at));) {
        const struct host *other = cluster_find_host(cluster, host->name);

        if (other && other != host && presence_of(other)) {
            presence_of(host)->namesake = presence_of(other)->namesake;
            presence_of(other)->namesake = host;
            return;
        }
    }
}

void namesakes_leave(const struct host *host)
{
    struct presence *before = presence_of(host);

    if (!before)
        return;
    while (before->namesake != host)
        before = presence_of(before->namesake);
    before->namesake = presence_of(host)->namesake;
}

bool host_has_namesakes(const struct host *host)
{
    return presence_of(host) && presence_of(host)->namesake != host;
}

static int rank(const struct host *host, const char *own, const char *usual)
{
    const char *cluster = host->cluster->name;

    return 4 * (strcmp(cluster, own) == 0) + 2 * presence_of(host)->up +
           (strcmp(cluster, usual) == 0);
}

const struct host *namesakes_choose(const struct host *host, const char *own, const char *usual)
{
    const struct host *chosen = host;

    if (!presence_of(host))
        return host;
    for (const struct host *other = presence_of(host)->namesake; other != host;
         other = presence_of(other)->namesake) {
        int lead = rank(other, own, usual) - rank(chosen, own, usual);

        if (lead > 0 || (lead == 0 && strcmp(other->cluster->name, chosen->cluster->name) < 0))
            chosen = other;
    }
    return chosen;
}
