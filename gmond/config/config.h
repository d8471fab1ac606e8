/* gmond.conf, read and checked. A text that has no default is NULL when it is not set. */
#pragma once

#include <limits.h>

#include "base/array.h"
#include "config/acl.h"
#include "ganglia/model/model.h"
#include "ganglia/query/selector.h"
#include "ganglia/sflow/settings.h"

#define CONFIG_USUAL_PATH "/etc/ganglia/gmond.conf"

enum {
    GANGLIA_PORT = 8649,
    SFLOW_PORT = 6343,
    PLUGIN_USUAL_INTERVAL = 10,
    PLUGIN_USUAL_TIMEOUT = 10,
    CONFIG_MOST_PLUGINS = 256, /* and as many modules */
    CONFIG_MOST_PARAMETERS = 256,
};

struct send_channel {
    const char *host;         /* or group */
    const char *ignored_host; /* a `host` that `mcast_join` overrules */
    const char *interface;
    const char *bind;
    bool bind_hostname;
    uint16_t port;
    int ttl;
};

/* A udp_recv_channel or a tcp_accept_channel. */
struct listen_channel {
    bool is_tcp;
    const char *bind;
    uint16_t port;
    int family;
    struct acl acl;

    const char *group;
    const char *interface;
    bool retry;
    int buffer_bytes;

    double stall_seconds;
    bool gzip;
};

/* A `metric` section. */
struct metric_rule {
    const char *name;
    bool is_pattern;
    const char *title;
    double value_threshold; /* negative for none */
    double percent_threshold;
    int line; /* for config_blame */
};

struct collection_group {
    bool once;
    bool is_default; /* from default_metrics, so it yields to the file's own groups */
    double collect_every;
    double time_threshold;
    ARRAY(struct metric_rule) rules;
};

struct parameter {
    const char *name;
    const char *value;
};

typedef ARRAY(struct selector *) selector_array;

struct renaming {
    const char *from;
    const char *to; /* NULL drops a label */
};

/* Which of a plugin's metrics are sent, and under what names. */
struct plugin_rules {
    selector_array keep, drop;
    ARRAY(struct renaming) families;
    ARRAY(struct renaming) labels;
};

/* A `module` or a `plugin` section. */
struct extension {
    const char *name;
    const char *path;
    const char *language;    /* of a module */
    const char *params;      /* of a module */
    const char *interpreter; /* of a Python module */
    double collect_every;    /* of a plugin */
    struct plugin_rules rules;
    double timeout;
    bool enabled;
    ARRAY(struct parameter) parameters;
};

/* Where the kernel's files are. */
struct roots {
    const char *proc;
    const char *sys;
    const char *mounts; /* goes before each mount point */
};

struct config { // NOLINT(clang-analyzer-optin.performance.Padding): there is only one
    char *path; /* of the file; NULL for a configuration that is in none */
    bool daemonize;
    const char *user; /* NULL to stay who we are */
    bool debug;
    bool mute;
    bool deaf;

    const char *cluster, *owner, *latlong, *url;
    const char *location;
    const char *tags;
    bool gexec;
    char *spoof; /* "address:name", from override_ip and override_hostname */

    size_t longest_datagram;
    double metadata_interval;
    double cleanup_interval;
    bool allow_extra_data;
    struct model_settings model;
    size_t most_clients;
    double client_deadline;
    struct sflow_settings sflow;
    uint16_t sflow_port; /* where datagrams may be of any length */

    struct roots roots;
    bool node_is_cgroup;
    const char *worker_dir; /* or NULL */
    const char *module_dir;
    const char *python_interpreter;
    const char *plugin_dir;
    double plugin_scan_every;

    ARRAY(struct send_channel) senders;
    ARRAY(struct listen_channel) listeners;
    ARRAY(struct collection_group) groups;
    ARRAY(struct extension) modules;
    ARRAY(struct extension) plugins;
    ARRAY(struct error) warnings; /* about what is valid, but not acted on */

    struct config_source *source;
};

/* What `gmond -t` prints, in two parts. */
extern const char CONFIG_DEFAULT_CHANNELS[];
extern const char CONFIG_DEFAULT_GROUPS[];

/* NULL stands for CONFIG_USUAL_PATH, or for the default configuration if there is no such file. */
struct config *config_load(const char *path, struct error *error);
struct config *config_parse(const char *name, const char *content, struct error *error);
void config_destroy(struct config *config);

/* Puts the file and line of a rule before the message. */
int config_blame(const struct config *config, int line, struct error *error);

/* Whether the channel sends to a multicast group that a udp_recv_channel joins. */
bool config_hears_group(const struct config *config, const struct send_channel *channel);

/* A relative path starts from the folder of the file, as in an include. */
int config_resolve(const struct config *config, const char *path, char resolved[PATH_MAX]);

/* libconfuse's own result, which Ganglia's C modules may look into. */
struct cfg_t *config_tree(const struct config *config);

/* Takes the groups out of that tree, where each `metric` section holds over a kilobyte. */
void config_shed_groups(struct config *config);
