/* gmetad.conf, read and checked. Lists keep the order of the file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/net/address.h"
#include "config/condition.h"

#define CONFIG_DEFAULT_PATH "/etc/ganglia/gmetad.conf"

enum { CONFIG_PORT_OFF = -1 };

struct names {
    const char **items;
    size_t count;
};

struct source_config {
    const char *label;
    uint32_t step;
    struct endpoint *hosts; /* alternatives, which all know the same */
    size_t host_count;
    struct source_config *prev, *next;
};

struct channel_config {
    const char *cluster;
    uint32_t step;
    struct endpoint endpoint;
    const char *interface; /* may be NULL */
    struct channel_config *prev, *next;
};

struct alert_config {
    const char *name;
    const char *text; /* of the condition */
    struct condition condition;
    const char *command; /* may be NULL */
    struct alert_config *prev, *next;
};

struct carbon_config {
    const char *server; /* NULL for no export */
    int port;
    bool uses_udp;
    int timeout_milliseconds;
    const char *prefix;
    const char *path;
};

struct slurm_config {
    bool followed;
    const char *programs; /* their folder; NULL to go by PATH */
    double interval;
    double keep_seconds;
};

/* Paths are absolute. A text without a default may be NULL. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, grouped by topic
struct config {
    struct source_config *sources;
    struct channel_config *channels;
    struct alert_config *alerts;
    uint32_t host_dmax; /* seconds of silence after which a heard host goes; 0 for never */

    const char *grid_name;
    const char *authority;
    bool scalable;
    struct names unsummarized; /* beginnings of names */
    bool unsummarized_sflow;
    const char *health_cluster;

    const char *xml_listen;
    int xml_port;
    int interactive_port;
    struct names trusted_hosts;
    bool all_trusted;
    const char *stream_socket;

    bool write_rrds;
    const char *rrd_rootdir;
    const char *journal_dir;
    struct names rras;
    bool keep_maxima;
    mode_t umask;
    bool case_sensitive_hostnames;
    double max_write_delay;
    uint64_t max_backlog;
    uint64_t recent_memory;

    struct carbon_config carbon;
    struct slurm_config slurm;

    const char *http_listen;
    const char *http_prefix;
    bool http_show_commands;
    struct names http_host_names;
    struct names http_views;
    const char *dispatcher_socket;
    const char *follow_dispatcher; /* its state folder, or NULL */

    bool setuid;
    const char *setuid_username;
    int debug_level;

    struct allocation *allocations;
};

/* Logs a warning for each directive that Ganglia knows and we do not act on. */
struct config *config_read(const char *path, struct error *error);
void config_destroy(struct config *config);

/* A text that lasts as long as the configuration. */
char *config_print(struct config *config, struct error *error, const char *format, ...)
    PRINTF_LIKE(3);

/* Says where data will come from and go to, for --check. It looks names up, and so blocks. */
void config_explain(const struct config *config, FILE *out);
