/* gmetad's end of its local socket: live values and drains out; datagrams and requests in. */
#pragma once

#include "ganglia/view.h"
#include "grid/grid.h"
#include "input/channel.h"

struct feed;

struct feed_settings {
    const char *path;
    struct problems *problems;
    /* The channels that take datagrams: a list that ends with NULL. */
    struct channel *const *(*channels)(void *context);
    int (*forget)(void *context, const char *host, const char *cluster, struct error *error);
    json_t *(*answer)(void *context, const json_t *request, struct error *error);
    void (*drained)(void *context, const char *cluster, struct string_list nodes);
    void (*each_alert)(void *context, view_alert_visitor *visit, void *visitor);
    void *context;
};

/* If a full or read-only disk prevents making the socket, that is raised as a problem and tried
 * again. */
struct feed *feed_create(struct grid *grid, const struct feed_settings *settings,
                         struct error *error);
void feed_destroy(struct feed *feed);

/* Each accepts a NULL feed. */
void feed_series_changed(struct feed *feed, const struct series *series); /* set, or gone stale */
void feed_series_released(struct feed *feed, const struct series *series);
void feed_host_heard(struct feed *feed, const struct host *host);
void feed_host_turned(struct feed *feed, const struct host *host, bool up);
void feed_host_released(struct feed *feed, const struct host *host);
void feed_alerts_changed(struct feed *feed);
