/* gmetad.conf, read and checked. Lists keep the order of the file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/net/address.h"
#include "base/string_list.h"
#include "config/condition.h"
#include "ganglia/sflow/settings.h"

#define CONFIG_DEFAULT_PATH "/etc/ganglia/gmetad.conf"

enum { CONFIG_PORT_OFF = -1 };

struct names {
    const char **items;
    size_t count;
};

struct source_config {
    const char *label;
    unsigned generation; /* of the configuration */
    unsigned number;     /* among its sources */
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

struct expectation {
    const char *cluster;
    struct string_list hosts;
    struct expectation *prev, *next;
};

struct alert_config {
    const char *name;
    const char *text; /* of the condition */
    struct condition condition;
    const char *command; /* may be NULL */
    size_t index;        /* among all */
    uint32_t ordinal;    /* among those of its name */
    bool is_default, drains;
    struct alert_config *prev, *next;
};

enum receiver_kind {
    RECEIVER_COMMAND,
    RECEIVER_MAIL,
    RECEIVER_WEBHOOK,
    RECEIVER_ALERTMANAGER,
    RECEIVER_KINDS
};

struct receiver_config {
    enum receiver_kind kind;
    unsigned number; /* from 1: the log names it so, since its address may be a secret */
    const char *target;
    struct names alerts; /* patterns; none for all */
    struct receiver_config *prev, *next;
};

/* Given as a number, or as a percentage of some whole. */
struct portion {
    uint64_t amount;
    double share;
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
    struct expectation *expectations;
    uint32_t host_dmax; /* seconds of silence after which a heard host goes; 0 for never */
    double settle_time; /* 0 until the whole file is read, unless it is given */

    struct alert_config *alerts;
    size_t alert_count;
    bool default_alerts;
    struct names alerts_off;
    struct receiver_config *receivers;
    double notify_wait;
    struct names drain_on;
    struct portion max_drained;
    struct sflow_settings sflow;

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
    bool rrd_start_small;
    mode_t umask;
    bool case_sensitive_hostnames;
    double max_write_delay;
    uint64_t max_backlog;
    uint64_t recent_memory;
    struct portion rrd_budget;
    uint64_t rrd_min_free;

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

    const char *path;
    const char *folder;     /* from which relative paths start */
    unsigned generation;    /* how many were in force before it */
    struct pack statements; /* a string list: each directive in lower case, then its words in one */
    unsigned holders;       /* besides whoever read it */
    struct allocation *allocations;
};

/* Logs a warning for each directive that Ganglia knows and we do not act on. */
struct config *config_read(const char *path, struct error *error);

/* It lasts until it has been released once for its reading, and once for each hold. Releasing
 * accepts NULL. */
const struct config *config_hold(const struct config *config);
void config_release(const struct config *held);

/* Reads the same file again. The caller still holds `config`. */
struct config *config_read_again(const struct config *config, struct error *error);

/* The first directive that fits an extended shell pattern and differs between the two; or NULL. */
const char *config_difference(const struct config *one, const struct config *other,
                              const char *pattern);

/* The first rule whose name fits a shell pattern; or NULL. */
const struct alert_config *config_find_alert(const struct config *config, const char *pattern);

/* The rule that corresponds to one of an earlier configuration; or NULL. */
const struct alert_config *config_same_alert(const struct config *config, const char *name,
                                             uint32_t ordinal);

const char *receiver_kind_name(enum receiver_kind kind);
bool receiver_takes(const struct receiver_config *receiver, const char *alert);

/* A text that lasts as long as the configuration. */
char *config_print(struct config *config, struct error *error, const char *format, ...)
    PRINTF_LIKE(3);

/* Says where data will come from and go to, for --check. It looks names up, and so blocks. */
void config_explain(const struct config *config, FILE *out);
