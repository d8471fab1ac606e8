#include "ganglia/model/private.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct host *cluster_find_host(const struct cluster *cluster, const char *name)
{
    return roster_find(&cluster->hosts, name);
}

struct host *cluster_next_host(const struct cluster *cluster, size_t *at)
{
    return roster_next(&cluster->hosts, at);
}

struct host *cluster_step_host(const struct cluster *cluster, struct cursor *cursor)
{
    return roster_step(&cluster->hosts, cursor);
}

static void free_host(struct host *host)
{
    model_free_text(host->address);
    model_free_text(host->location);
    model_free_text(host->tags);
    free(host);
}

static struct host *insert_host(struct cluster *cluster, size_t position, const char *name,
                                const char *address, double now)
{
    struct model *model = cluster->model;

    if (model_check_name(model, name) < 0 ||
        model_check_room(model->host_count, model->settings.most_hosts) < 0)
        return NULL;

    size_t name_size = strlen(name) + 1;
    struct host *host = malloc(sizeof *host + name_size);
    if (!host)
        return NULL;
    *host = (struct host){.name = memcpy(host + 1, name, name_size),
                          .address = MODEL_EMPTY,
                          .location = MODEL_UNSPECIFIED,
                          .tags = MODEL_EMPTY,
                          .cluster = cluster,
                          .heard = now,
                          .tmax = model->settings.host_tmax,
                          .dmax = model->settings.host_dmax};
    if (model_replace_text(model, &host->address, address) < 0 ||
        roster_insert(&cluster->hosts, position, host->name, host) < 0) {
        free_host(host);
        return NULL;
    }
    model->host_count++;
    return host;
}

struct host *cluster_add_host(struct cluster *cluster, const char *name, const char *address,
                              double now)
{
    bool found;
    size_t position = roster_position(&cluster->hosts, name, &found);

    if (!found)
        return insert_host(cluster, position, name, address, now);

    struct host *host = cluster->hosts.entries[position].item;
    return model_replace_text(cluster->model, &host->address, address) == 0 ? host : NULL;
}

int host_set_location(struct host *host, const char *location)
{
    return model_replace_text(host->cluster->model, &host->location, location);
}

int host_set_tags(struct host *host, const char *tags)
{
    return model_replace_text(host->cluster->model, &host->tags, tags);
}

void host_set_limits(struct host *host, uint32_t tmax, uint32_t dmax)
{
    host->tmax = tmax;
    host->dmax = dmax;
}

void host_set_delay(struct host *host, uint32_t delay)
{
    host->delay = delay;
}

void host_set_started(struct host *host, uint32_t started)
{
    host->started = started;
}

void host_hear(struct host *host, double when)
{
    if (when > host->heard)
        host->heard = when;
    NOTIFY(host->cluster->model, host_heard, host);
}

bool host_is_up(const struct host *host, double now)
{
    return now - host->heard < (double)HEARTBEATS_TO_DOWN * host->tmax;
}

bool host_free_if_due(void *item, double now)
{
    struct host *host = item;
    struct model *model = host->cluster->model;
    bool due = model_is_due(host->heard, host->dmax, now);

    roster_sweep(&host->series, series_free_if_due, due ? INFINITY : now);
    if (due) {
        NOTIFY(model, host_released, host);
        model->host_count--;
        free_host(host);
    }
    return due;
}

bool host_expire(struct host *host, double now)
{
    if (model_is_due(host->heard, host->dmax, now))
        roster_remove(&host->cluster->hosts, host->name);
    return !host_free_if_due(host, now);
}

void host_remove(struct host *host)
{
    host_expire(host, INFINITY);
}
