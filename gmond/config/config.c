#include "config/config.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/passage.h"
#include "config/plugin_rules.h"
#include "config/schema.h"
#include "ganglia/datagram/datagram.h"

const char CONFIG_DEFAULT_CHANNELS[] = {
#include "default_channels.inc"
};

const char CONFIG_DEFAULT_GROUPS[] = {
#include "default_groups.inc"
};

static const char BUILT_IN[] = "(default configuration)";
static const double USUAL_STALL_SECONDS = 30;
static const double SHORTEST_INTERVAL = 0.1;

/* What the strings of a config point into. */
struct config_source {
    struct config_text text;
    cfg_t *root;
    struct arena rules;
};

/* Adds one more item, and gives it zeroed, or NULL. */
#define APPEND(array) \
    (array_extend(&(array), (array).count + 1) < 0 ? NULL : &(array).items[(array).count - 1])

int config_blame(const struct config *config, int line, struct error *error)
{
    return config_text_blame(&config->source->text, line, error);
}

static void warn(struct config *config, const cfg_t *section, const char *message)
{
    struct error *warning = APPEND(config->warnings);

    if (warning) {
        error_set(warning, 0, "%s: %s", section->name, message);
        config_blame(config, section->line, warning);
    }
}

/* An empty text is as good as none. */
static const char *optional(cfg_t *section, const char *key)
{
    const char *value = cfg_getstr(section, key);

    return value && value[0] ? value : NULL;
}

static bool is_word(cfg_t *section, const char *key, const char *word)
{
    return strcasecmp(cfg_getstr(section, key), word) == 0;
}

typedef int section_reader(struct config *config, cfg_t *section, void *context,
                           struct error *error);

/* libconfuse gives a section the line of its closing brace. An error is reported for the innermost
 * section. */
static int read_each(struct config *config, cfg_t *parent, const char *name, section_reader *read,
                     void *context, struct error *error)
{
    for (unsigned i = 0; i < cfg_size(parent, name); i++) {
        cfg_t *section = cfg_getnsec(parent, name, i);

        if (read(config, section, context, error) == 0)
            continue;
        if (errno == EINVAL) {
            error_prefix(error, "%s: ", name);
            config_blame(config, section->line, error);
            errno = EBADMSG;
        }
        return -1;
    }
    return 0;
}

static int read_sender(struct config *config, cfg_t *section, void *context UNUSED,
                       struct error *error)
{
    struct send_channel *channel = APPEND(config->senders);
    const char *group = optional(section, "mcast_join"), *host = optional(section, "host");

    if (!channel)
        return error_no_memory(error);
    *channel = (struct send_channel){.host = group ? group : host,
                                     .ignored_host = group ? host : NULL,
                                     .interface = optional(section, "mcast_if"),
                                     .bind = optional(section, "bind"),
                                     .bind_hostname = cfg_getbool(section, "bind_hostname"),
                                     .port = cfg_getint(section, "port"),
                                     .ttl = cfg_getint(section, "ttl")};
    if (!channel->host)
        return error_set(error, EINVAL, "it names nowhere to send; add host or mcast_join");
    if (channel->bind && channel->bind_hostname)
        return error_set(error, EINVAL, "it has both bind and bind_hostname; drop one");
    if (channel->ignored_host)
        warn(config, section, "mcast_join overrules host; drop mcast_join to send by unicast");
    return 0;
}

static int read_access(struct config *config UNUSED, cfg_t *section, void *context,
                       struct error *error)
{
    struct acl *acl = context;
    struct acl_entry *entry = APPEND(acl->entries);

    if (!entry)
        return error_no_memory(error);
    if (!optional(section, "ip") || !optional(section, "action"))
        return error_set(error, EINVAL, "it needs an ip and an action");
    entry->allow = is_word(section, "action", "allow");
    if (acl_entry_parse(optional(section, "ip"), optional(section, "mask"), entry, error) == 0)
        return 0;
    errno = EINVAL;
    return -1;
}

static int read_listener(struct config *config, cfg_t *section, void *context UNUSED,
                         struct error *error)
{
    bool is_tcp = strcmp(section->name, "tcp_accept_channel") == 0;
    cfg_t *acl = cfg_getsec(section, "acl");
    struct listen_channel *channel = APPEND(config->listeners);

    if (!channel)
        return error_no_memory(error);
    channel->is_tcp = is_tcp;
    channel->bind = optional(section, "bind");
    channel->port = cfg_getint(section, "port");
    channel->family = is_word(section, "family", "inet6") ? AF_INET6 : AF_INET;
    if (is_tcp) {
        long microseconds = cfg_getint(section, "timeout");

        channel->stall_seconds = microseconds > 0 ? microseconds / 1e6 : USUAL_STALL_SECONDS;
        channel->gzip = cfg_getbool(section, "gzip_output");
        if (optional(section, "interface"))
            warn(config, section, "interface has no effect, as in Ganglia; use bind");
    } else {
        channel->group = optional(section, "mcast_join");
        channel->interface = optional(section, "mcast_if");
        channel->retry = cfg_getbool(section, "retry_bind");
        channel->buffer_bytes = cfg_getint(section, "buffer");
    }

    bool has_entries = cfg_size(acl, "access") > 0;
    channel->acl.allow_others = is_word(acl, "default", "allow") || !has_entries;
    if (!has_entries && is_word(acl, "default", "deny"))
        warn(config, acl, "with no access entry it admits everyone, as in Ganglia");
    return read_each(config, acl, "access", read_access, &channel->acl, error);
}

/* So that it outlasts config_shed_groups. */
static int keep_text(struct config *config, const char **text)
{
    char *copy = *text ? arena_alloc(&config->source->rules, strlen(*text) + 1) : NULL;

    if (*text && !copy)
        return -1;
    *text = copy ? memcpy(copy, *text, strlen(*text) + 1) : NULL;
    return 0;
}

static int read_rule(struct config *config, cfg_t *section, void *context, struct error *error)
{
    struct collection_group *group = context;
    struct metric_rule *rule = APPEND(group->rules);
    const char *pattern = optional(section, "name_match");

    if (!rule)
        return error_no_memory(error);
    *rule = (struct metric_rule){.name = pattern ? pattern : optional(section, "name"),
                                 .is_pattern = pattern != NULL,
                                 .title = optional(section, "title"),
                                 .value_threshold = cfg_getfloat(section, "value_threshold"),
                                 .percent_threshold = cfg_getfloat(section, "percent_threshold"),
                                 .line = section->line};
    if (keep_text(config, &rule->name) < 0 || keep_text(config, &rule->title) < 0)
        return error_no_memory(error);
    if (rule->percent_threshold > 0)
        rule->value_threshold = fmax(rule->value_threshold, 0);
    return rule->name ? 0 : error_set(error, EINVAL, "it needs a name or a name_match");
}

static int read_group(struct config *config, cfg_t *section, void *own_lines, struct error *error)
{
    struct collection_group *group = APPEND(config->groups);
    double every = cfg_getfloat(section, "collect_every");
    double threshold = cfg_getfloat(section, "time_threshold");

    if (!group)
        return error_no_memory(error);
    group->once = cfg_getbool(section, "collect_once");
    group->is_default = section->line > *(int *)own_lines;
    group->collect_every = every > 0 ? fmax(every, SHORTEST_INTERVAL) : 1;
    group->time_threshold =
        threshold > 0 ? fmax(threshold, SHORTEST_INTERVAL) : group->collect_every;
    return read_each(config, section, "metric", read_rule, group, error);
}

static int read_parameter(struct config *config UNUSED, cfg_t *section, void *context,
                          struct error *error)
{
    struct extension *extension = context;
    struct parameter *parameter = APPEND(extension->parameters);

    if (!parameter)
        return error_no_memory(error);
    *parameter = (struct parameter){cfg_title(section), cfg_getstr(section, "value")};
    return 0;
}

static int read_extension(struct config *config, cfg_t *section, void *context UNUSED,
                          struct error *error)
{
    bool is_module = strcmp(section->name, "module") == 0;
    struct extension *extension = is_module ? APPEND(config->modules) : APPEND(config->plugins);

    if (!extension)
        return error_no_memory(error);
    extension->name = optional(section, "name");
    extension->path = optional(section, "path");
    extension->enabled = cfg_getbool(section, "enabled");
    extension->timeout = cfg_getfloat(section, "timeout");
    if (is_module) {
        extension->language = cfg_getstr(section, "language");
        extension->params = optional(section, "params");
        extension->interpreter = optional(section, "interpreter");
    } else {
        extension->collect_every = cfg_getfloat(section, "collect_every");
    }
    if (!extension->name)
        return error_set(error, EINVAL, "it needs a name");
    if (!is_module && plugin_rules_read(&extension->rules, section, error) < 0)
        return -1;
    return read_each(config, section, "param", read_parameter, extension, error);
}

static void read_sflow(struct config *config, cfg_t *section)
{
    config->sflow_port = cfg_getint(section, "udp_port");
    config->sflow = (struct sflow_settings){
        .accept = {[SFLOW_VM] = cfg_getbool(section, "accept_vm_metrics"),
                   [SFLOW_HTTP] = cfg_getbool(section, "accept_http_metrics"),
                   [SFLOW_MEMCACHE] = cfg_getbool(section, "accept_memcache_metrics"),
                   [SFLOW_JVM] = cfg_getbool(section, "accept_jvm_metrics")},
        .multiple = {[SFLOW_HTTP] = cfg_getbool(section, "multiple_http_instances"),
                     [SFLOW_MEMCACHE] = cfg_getbool(section, "multiple_memcache_instances"),
                     [SFLOW_JVM] = cfg_getbool(section, "multiple_jvm_instances")},
    };
}

static void read_limits(struct config *config, cfg_t *globals)
{
    config->longest_datagram = fmin(cfg_getint(globals, "max_udp_msg_len"), DATAGRAM_MOST_BYTES);
    if (cfg_getint(globals, "max_udp_msg_len") > DATAGRAM_MOST_BYTES)
        warn(config, globals, "max_udp_msg_len counts as 9216, a jumbo frame, which is the most");
    config->model = MODEL_DEFAULTS;
    config->model.host_tmax = cfg_getint(globals, "host_tmax");
    config->model.host_dmax = cfg_getint(globals, "host_dmax");
    config->model.most_hosts = cfg_getint(globals, "max_hosts");
    config->model.most_series = cfg_getint(globals, "max_metrics");
    config->model.most_series_of_host = cfg_getint(globals, "max_metrics_per_host");
    config->model.longest_name = cfg_getint(globals, "max_name_length");
    config->model.longest_text = cfg_getint(globals, "max_text_length");
    config->most_clients = cfg_getint(globals, "max_clients");
    config->client_deadline = cfg_getfloat(globals, "client_deadline");
}

static int read_identity(struct config *config, cfg_t *root, struct error *error)
{
    cfg_t *globals = cfg_getsec(root, "globals"), *cluster = cfg_getsec(root, "cluster");
    const char *name = optional(globals, "override_hostname");
    const char *address = optional(globals, "override_ip");

    config->cluster = optional(cluster, "name") ? optional(cluster, "name") : "unspecified";
    config->owner = cfg_getstr(cluster, "owner");
    config->latlong = cfg_getstr(cluster, "latlong");
    config->url = cfg_getstr(cluster, "url");
    config->location = cfg_getstr(cfg_getsec(root, "host"), "location");
    config->tags = cfg_getstr(globals, "tags");
    config->gexec = cfg_getbool(globals, "gexec");
    if (address && !name)
        warn(config, globals, "override_ip has no effect without override_hostname");
    if (name && asprintf(&config->spoof, "%s:%s", address ? address : name, name) < 0) {
        config->spoof = NULL;
        return error_no_memory(error);
    }
    return 0;
}

static void read_globals(struct config *config, cfg_t *globals)
{
    config->daemonize = cfg_getbool(globals, "daemonize");
    config->user = cfg_getbool(globals, "setuid") ? cfg_getstr(globals, "user") : NULL;
    config->debug = cfg_getint(globals, "debug_level") > 0;
    config->mute = cfg_getbool(globals, "mute");
    config->deaf = cfg_getbool(globals, "deaf") || config->listeners.count == 0;
    config->metadata_interval = cfg_getint(globals, "send_metadata_interval");
    config->cleanup_interval = fmax(cfg_getint(globals, "cleanup_threshold"), 1);
    config->allow_extra_data = cfg_getbool(globals, "allow_extra_data");
    config->roots = (struct roots){.proc = cfg_getstr(globals, "proc_root"),
                                   .sys = cfg_getstr(globals, "sys_root"),
                                   .mounts = cfg_getstr(globals, "mount_root")};
    config->node_is_cgroup = is_word(globals, "node_scope", "cgroup");
    config->worker_dir = optional(globals, "worker_dir");
    config->module_dir = optional(globals, "module_dir");
    config->python_interpreter = cfg_getstr(globals, "python_interpreter");
    config->plugin_dir = optional(globals, "plugin_dir");
    config->plugin_scan_every = cfg_getfloat(globals, "plugin_scan_every");
    read_limits(config, globals);
}

static int interpret(struct config *config, struct error *error)
{
    struct config_source *source = config->source;
    int own_lines = source->text.lines + 1;

    if (!(source->root = schema_parse(&source->text, error)))
        return -1;
    if (cfg_getbool(source->root, "globals|default_metrics")) {
        cfg_free(source->root);
        source->root = NULL;
        if (config_text_add(&source->text, BUILT_IN, CONFIG_DEFAULT_GROUPS, error) < 0 ||
            !(source->root = schema_parse(&source->text, error)))
            return -1;
    }
    pack_release(&source->text.bytes);

    cfg_t *root = source->root;
    if (read_each(config, root, "udp_send_channel", read_sender, NULL, error) < 0 ||
        read_each(config, root, "udp_recv_channel", read_listener, NULL, error) < 0 ||
        read_each(config, root, "tcp_accept_channel", read_listener, NULL, error) < 0 ||
        read_each(config, root, "collection_group", read_group, &own_lines, error) < 0 ||
        read_each(config, cfg_getsec(root, "modules"), "module", read_extension, NULL, error) < 0 ||
        read_each(config, root, "plugin", read_extension, NULL, error) < 0)
        return -1;
    read_sflow(config, cfg_getsec(root, "sflow"));
    read_globals(config, cfg_getsec(root, "globals"));
    return read_identity(config, root, error);
}

/* Takes over `text`. `status` is that of reading it. */
static struct config *create(struct config_text *text, int status, struct error *error)
{
    struct config *config = status == 0 ? calloc(1, sizeof *config + sizeof *config->source) : NULL;

    if (!config) {
        if (status == 0)
            error_no_memory(error);
        config_text_release(text);
        return NULL;
    }
    config->source = (struct config_source *)(config + 1);
    config->source->text = *text;
    if (interpret(config, error) == 0)
        return config;
    config_destroy(config);
    return NULL;
}

struct config *config_parse(const char *name, const char *content, struct error *error)
{
    struct config_text text = {0};

    return create(&text, config_text_add(&text, name, content, error), error);
}

static struct config *load_file(const char *path, struct error *error)
{
    struct config_text text = {0};
    struct config *config = create(&text, config_text_add_file(&text, path, error), error);

    if (!config || (config->path = strdup(path)))
        return config;
    config_destroy(config);
    error_no_memory(error);
    return NULL;
}

struct config *config_load(const char *path, struct error *error)
{
    struct config_text text = {0};

    if (path || access(CONFIG_USUAL_PATH, F_OK) == 0 || errno != ENOENT)
        return load_file(path ? path : CONFIG_USUAL_PATH, error);

    int status = config_text_add(&text, BUILT_IN, CONFIG_DEFAULT_CHANNELS, error);
    if (status == 0)
        status = config_text_add(&text, BUILT_IN, CONFIG_DEFAULT_GROUPS, error);

    struct config *config = create(&text, status, error);
    if (config)
        error_set(APPEND(config->warnings), 0, "there is no %s, so the defaults of `gmond -t` hold",
                  CONFIG_USUAL_PATH);
    return config;
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->listeners.count; i++)
        free(config->listeners.items[i].acl.entries.items);
    for (size_t i = 0; i < config->groups.count; i++)
        free(config->groups.items[i].rules.items);
    for (size_t i = 0; i < config->modules.count; i++)
        free(config->modules.items[i].parameters.items);
    for (size_t i = 0; i < config->plugins.count; i++) {
        free(config->plugins.items[i].parameters.items);
        plugin_rules_release(&config->plugins.items[i].rules);
    }
    free(config->senders.items);
    free(config->listeners.items);
    free(config->groups.items);
    free(config->modules.items);
    free(config->plugins.items);
    free(config->warnings.items);
    free(config->spoof);
    free(config->path);
    if (config->source->root)
        cfg_free(config->source->root);
    arena_release(&config->source->rules);
    config_text_release(&config->source->text);
    free(config);
}

bool config_hears_group(const struct config *config, const struct send_channel *channel)
{
    for (size_t i = 0; i < config->listeners.count; i++) {
        const struct listen_channel *listener = &config->listeners.items[i];

        if (listener->group && listener->port == channel->port &&
            strcasecmp(listener->group, channel->host) == 0)
            return true;
    }
    return false;
}

int config_resolve(const struct config *config, const char *path, char resolved[PATH_MAX])
{
    const char *slash = config->path && path[0] != '/' ? strrchr(config->path, '/') : NULL;

    if (file_path(resolved, NULL, "%.*s%s", slash ? (int)(slash + 1 - config->path) : 0,
                  slash ? config->path : "", path) < 0)
        return -1;
    passage_route(resolved);
    return 0;
}

cfg_t *config_tree(const struct config *config)
{
    return config->source->root;
}

void config_shed_groups(struct config *config)
{
    cfg_free_value(cfg_getopt(config->source->root, "collection_group"));
    malloc_trim(0);
}
