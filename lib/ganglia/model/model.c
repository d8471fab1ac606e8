/* The model as a whole, and its clusters. */
#include "ganglia/model/private.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct model_settings MODEL_DEFAULTS = {
    .most_clusters = 4096,
    .most_hosts = MODEL_USUAL_HOSTS,
    .most_series = MODEL_USUAL_SERIES,
    .most_series_of_host = MODEL_USUAL_SERIES_OF_HOST,
    .longest_name = MODEL_NAME_SIZE - 1,
    .longest_text = MODEL_USUAL_TEXT_BYTES,
    .host_tmax = GANGLIA_HOST_TMAX,
    .host_dmax = 86400,
};

const char MODEL_UNSPECIFIED[] = "unspecified";
const char MODEL_EMPTY[] = "";

static int require(bool condition, int code)
{
    if (condition)
        return 0;
    errno = code;
    return -1;
}

int model_check_name(const struct model *model, const char *name)
{
    if (require(name[0], EINVAL) < 0)
        return -1;
    return require(strlen(name) <= model->settings.longest_name, ENAMETOOLONG);
}

int model_check_text(const struct model *model, const char *text)
{
    return require(strlen(text) <= model->settings.longest_text, ENAMETOOLONG);
}

int model_check_room(size_t count, size_t most)
{
    return require(count < most, ENOSPC);
}

void model_free_text(const char *text)
{
    if (text != MODEL_UNSPECIFIED && text != MODEL_EMPTY)
        free((char *)text);
}

int model_replace_text(const struct model *model, const char **field, const char *text)
{
    if (strcmp(*field, text) == 0)
        return 0;

    char *copy = model_check_text(model, text) == 0 ? strdup(text) : NULL;
    if (!copy)
        return -1;
    model_free_text(*field);
    *field = copy;
    return 0;
}

bool model_is_due(double last, uint32_t dmax, double now)
{
    return isinf(now) || (dmax > 0 && now - last > dmax);
}

void model_configure(struct model *model, const struct model_settings *settings)
{
    struct cluster *cluster;
    struct host *host;

    for (size_t at = 0; (cluster = model_next_cluster(model, &at));) {
        for (size_t host_at = 0; (host = cluster_next_host(cluster, &host_at));) {
            if (host->tmax == model->settings.host_tmax)
                host->tmax = settings->host_tmax;
            if (host->dmax == model->settings.host_dmax)
                host->dmax = settings->host_dmax;
        }
    }
    model->settings = *settings;
    if (settings->longest_name >= MODEL_NAME_SIZE)
        model->settings.longest_name = MODEL_NAME_SIZE - 1;
}

struct model *model_create(const struct model_settings *settings)
{
    struct model *model = calloc(1, sizeof *model);

    if (model)
        model_configure(model, settings);
    return model;
}

static bool free_cluster(void *item, double end_of_time)
{
    struct cluster *cluster = item;

    roster_sweep(&cluster->hosts, host_free_if_due, end_of_time);
    model_free_text(cluster->owner);
    model_free_text(cluster->latlong);
    model_free_text(cluster->url);
    free(cluster);
    return true;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    roster_sweep(&model->clusters, free_cluster, INFINITY);
    pack_release(&model->descriptions.key);
    free(model);
}

const struct model_settings *model_settings(const struct model *model)
{
    return &model->settings;
}

struct model_counts model_counts(const struct model *model)
{
    return (struct model_counts){.hosts = model->host_count,
                                 .series = model->series_count,
                                 .descriptions = descriptions_count(&model->descriptions)};
}

void model_expire(struct model *model, double now)
{
    struct cluster *cluster;

    for (size_t at = 0; (cluster = model_next_cluster(model, &at));)
        roster_sweep(&cluster->hosts, host_free_if_due, now);
}

struct cluster *model_find_cluster(const struct model *model, const char *name)
{
    return roster_find(&model->clusters, name);
}

struct cluster *model_next_cluster(const struct model *model, size_t *at)
{
    return roster_next(&model->clusters, at);
}

struct cluster *model_step_cluster(const struct model *model, struct cursor *cursor)
{
    return roster_step(&model->clusters, cursor);
}

struct cluster *model_add_cluster(struct model *model, const char *name)
{
    bool found;
    size_t position = roster_position(&model->clusters, name, &found);

    if (found)
        return model->clusters.entries[position].item;
    if (model_check_name(model, name) < 0 ||
        model_check_room(model->clusters.count, model->settings.most_clusters) < 0)
        return NULL;

    size_t name_size = strlen(name) + 1;
    struct cluster *cluster = malloc(sizeof *cluster + name_size);
    if (!cluster)
        return NULL;
    *cluster = (struct cluster){.name = memcpy(cluster + 1, name, name_size),
                                .owner = MODEL_UNSPECIFIED,
                                .latlong = MODEL_UNSPECIFIED,
                                .url = MODEL_UNSPECIFIED,
                                .model = model};
    if (roster_insert(&model->clusters, position, cluster->name, cluster) < 0) {
        free(cluster);
        return NULL;
    }
    return cluster;
}

int cluster_describe(struct cluster *cluster, const char *owner, const char *latlong,
                     const char *url)
{
    if (model_replace_text(cluster->model, &cluster->owner, owner) < 0 ||
        model_replace_text(cluster->model, &cluster->latlong, latlong) < 0)
        return -1;
    return model_replace_text(cluster->model, &cluster->url, url);
}

void cluster_remove(struct cluster *cluster)
{
    roster_remove(&cluster->model->clusters, cluster->name);
    free_cluster(cluster, INFINITY);
}
