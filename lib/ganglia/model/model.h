/* The live state of clusters: their hosts, and each host's series.
 *
 * Clusters, hosts and series are known by name, kept in strcmp order, and stay at one address until
 * they are released. Read their fields freely, write only `data`, and change the rest through the
 * functions here. Times are clock_monotonic seconds. All of it belongs to one thread.
 *
 * Functions that add fail with ENOSPC at a cap, ENAMETOOLONG for text over its limit, EINVAL for an
 * empty name, or ENOMEM. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ganglia/datagram/metadata.h"
#include "ganglia/datagram/value.h"

enum {
    MODEL_NAME_SIZE = 256,  /* room for any name of a cluster, host or metric */
    GANGLIA_HOST_TMAX = 20, /* Ganglia's usual seconds between heartbeats */
    HEARTBEATS_TO_DOWN = 4, /* a host is down after this many of its tmax */
};

/* The caps of MODEL_DEFAULTS. */
enum {
    MODEL_USUAL_HOSTS = 131072,
    MODEL_USUAL_SERIES = 8388608,
    MODEL_USUAL_SERIES_OF_HOST = 32768,
    MODEL_USUAL_TEXT_BYTES = 4096,
};

struct model;

/* Something that has a name, in an array that is sorted by it. */
struct roster {
    struct roster_entry *entries;
    uint32_t count;
    uint32_t capacity;
};

struct cluster {
    const char *name;
    const char *owner;
    const char *latlong;
    const char *url;
    struct model *model;
    struct roster hosts;
    void *data;
};

struct host {
    const char *name;
    const char *address;
    const char *location;
    const char *tags;
    struct cluster *cluster;
    struct roster series; /* its count includes those that have no value yet */
    double heard;
    uint32_t tmax;    /* seconds between heartbeats */
    uint32_t dmax;    /* seconds of silence until it expires; 0 for never */
    uint32_t delay;   /* seconds that its values may take to reach us, as by polls */
    uint32_t started; /* when its gmond did, since the epoch */
    void *data;
};

struct series {
    /* Shared by all series that are described alike, until the series is described anew. A
     * SPOOF_HOST extra that only repeats the host's "address:name" is kept as "". */
    const struct metadata *metadata;
    struct host *host;
    double number; /* NaN for a string, and for whatever is no finite number */
    double updated;
    void *data;

    /* In seconds: the interval between its last two values, and its pace, which is the longest
     * interval seen twice in a row. */
    uint16_t last_interval;
    uint16_t pace;

    /* For series_text. See also value_hides_fraction. */
    enum {
        SERIES_NO_VALUE,
        SERIES_NUMBER,
        SERIES_HIDDEN_FRACTION,
        SERIES_SHORT_TEXT,
        SERIES_LONG_TEXT
    } form;
    union {
        struct number_format format;
        char short_text[16];
        char *long_text;
    };
};

/* Any function may be NULL. None may add to the model or remove from it. */
struct model_observer {
    void (*series_set)(void *context, struct series *series); /* at each value, new or the same */
    void (*host_heard)(void *context, struct host *host);     /* at each sign of life */
    /* Just before it is freed, parts before wholes: at expiry, removal and model_destroy. */
    void (*series_released)(void *context, struct series *series);
    void (*host_released)(void *context, struct host *host);
    void *context;
};

struct model_settings {
    size_t most_clusters;
    size_t most_hosts;
    size_t most_series;
    size_t most_series_of_host;
    size_t longest_name; /* below MODEL_NAME_SIZE */
    size_t longest_text; /* of a value, units, an extra, a location */
    uint32_t host_tmax;  /* until a host's heartbeat or its XML tells better */
    uint32_t host_dmax;
    struct model_observer observer;
};

extern const struct model_settings MODEL_DEFAULTS;

struct model_counts {
    size_t hosts;
    size_t series;
    size_t descriptions; /* distinct metadata */
};

struct model *model_create(const struct model_settings *settings);
void model_destroy(struct model *model);

/* Replaces the settings. Lower caps evict nothing. Hosts that had the old tmax or dmax take the
 * new. */
void model_configure(struct model *model, const struct model_settings *settings);
const struct model_settings *model_settings(const struct model *model);
struct model_counts model_counts(const struct model *model);

/* Finding. Each gives NULL for none; a series counts once it has a value. */

struct cluster *model_find_cluster(const struct model *model, const char *name);
struct host *cluster_find_host(const struct cluster *cluster, const char *name);
struct series *host_find_series(const struct host *host, const char *name);

/* Walking, while nothing is added or removed:
 *     for (size_t at = 0; (host = cluster_next_host(cluster, &at));)                            */

struct cluster *model_next_cluster(const struct model *model, size_t *at);
struct host *cluster_next_host(const struct cluster *cluster, size_t *at);
struct series *host_next_series(const struct host *host, size_t *at);

/* Walking in slices, with any changes between them. A cursor is the last name seen: start it zeroed
 * and drop it at any time. What exists throughout the walk is seen exactly once. */

struct cursor {
    char name[MODEL_NAME_SIZE];
};

struct cluster *model_step_cluster(const struct model *model, struct cursor *cursor);
struct host *cluster_step_host(const struct cluster *cluster, struct cursor *cursor);

/* Reading. */

bool host_is_up(const struct host *host, double now);

/* When its value no longer counts as current, unless another comes: after four times its tmax, or
 * twice the pace of a sender that is slower than that, and at the latest after its dmax. INFINITY
 * for a constant that never expires. */
double series_stale_from(const struct series *series);

/* Whether going stale means that it has stopped. It does not for a series that has only gmetric's
 * default tmax and has shown no pace, since cron may send it hourly. */
bool series_is_regular(const struct series *series);

/* Whether it is regular and stale. */
bool series_has_stopped(const struct series *series, double now);

/* The value as its sender wants it shown. `room` may be used for it. */
const char *series_text(const struct series *series, char room[NUMBER_TEXT_SIZE]);

/* Changing. The three that return a thing find it, or else add it. */

struct cluster *model_add_cluster(struct model *model, const char *name);
int cluster_describe(struct cluster *cluster, const char *owner, const char *latlong,
                     const char *url);
void cluster_remove(struct cluster *cluster);

/* A new host counts as last heard at `now`. One that exists takes the new address. */
struct host *cluster_add_host(struct cluster *cluster, const char *name, const char *address,
                              double now);
int host_set_location(struct host *host, const char *location);
int host_set_tags(struct host *host, const char *tags);
void host_set_limits(struct host *host, uint32_t tmax, uint32_t dmax);
void host_set_delay(struct host *host, uint32_t delay);
void host_set_started(struct host *host, uint32_t started);
void host_hear(struct host *host, double when); /* never moves `heard` back */
void host_remove(struct host *host);

/* Copies `metadata`. The series keeps any value that it has. */
struct series *host_describe_series(struct host *host, const struct metadata *metadata, double now);
int series_set_text(struct series *series, const char *text, double when);
int series_set_value(struct series *series, const struct value *value, double when);
void series_set_pace(struct series *series, uint16_t pace); /* as learnt before a restart */

/* Removes the series and hosts that have been silent for longer than their dmax. */
void model_expire(struct model *model, double now);

/* The same for one host, for owners that sweep in slices. Returns false if the host itself went. */
bool host_expire(struct host *host, double now);
