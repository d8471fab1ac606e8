/* Every directive, and how its arguments are read. */
#include "config/private.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "archive/archive.h"
#include "base/log.h"
#include "base/parse.h"

/* Reads one argument into a field of the configuration. */
typedef int field_reader(struct config *config, void *field, char *word, struct error *error);

static int read_text(struct config *config, void *field, char *word, struct error *error)
{
    return (*(const char **)field = config_print(config, error, "%s", word)) ? 0 : -1;
}

static int read_path(struct config *config, void *field, char *word, struct error *error)
{
    const char *folder = *word == '/' ? "" : config->folder;

    if (!*word)
        return error_set(error, EINVAL, "the path is empty");
    if (!folder)
        return error_set(error, ENOENT, "cannot tell where %s is: there is no working folder",
                         word);
    for (size_t length = strlen(word); length > 1 && word[length - 1] == '/';)
        word[--length] = '\0';
    *(const char **)field = config_print(config, error, "%s%s%s", folder, *folder ? "/" : "", word);
    return *(const char **)field ? 0 : -1;
}

static int read_switch(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    static const char *const words[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(word, words[i]) == 0) {
            *(bool *)field = i % 2;
            return 0;
        }
    }
    return error_set(error, EINVAL, "\"%s\" is neither on nor off", word);
}

static int read_up_to(int *field, const char *word, int highest, struct error *error)
{
    long long number;

    if (parse_integer(word, 0, highest, &number, error) < 0)
        return -1;
    *field = (int)number;
    return 0;
}

static int read_count(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    return read_up_to(field, word, INT_MAX, error);
}

static int read_port(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    return read_up_to(field, word, UINT16_MAX, error);
}

static int read_port_or_off(struct config *config, void *field, char *word, struct error *error)
{
    *(int *)field = CONFIG_PORT_OFF;
    return strcasecmp(word, "off") == 0 ? 0 : read_port(config, field, word, error);
}

static int read_size(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    return parse_size(word, field, error);
}

/* Returns 0 if it is no percentage. */
static int read_share(struct portion *portion, char *word, struct error *error)
{
    size_t length = strlen(word);

    *portion = (struct portion){0};
    if (length == 0 || word[length - 1] != '%')
        return 0;
    word[length - 1] = '\0';
    if (parse_real(word, &portion->share, error) < 0)
        return -1;
    portion->share /= 100;
    return portion->share > 0 && portion->share <= 1
               ? 1
               : error_set(error, EINVAL, "%s%% is not above 0%% and up to 100%%", word);
}

static int read_budget(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    int result = read_share(field, word, error);

    return result == 0 ? parse_size(word, &((struct portion *)field)->amount, error) : result;
}

/* A percentage always amounts to at least one node. */
static int read_nodes(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    int count = 1, result = read_share(field, word, error);

    if (result == 0)
        result = read_up_to(&count, word, INT_MAX, error);
    ((struct portion *)field)->amount = (uint64_t)count;
    return result;
}

static int read_duration(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    return parse_duration(word, field, error);
}

static int read_delay(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    if (parse_duration(word, field, error) < 0)
        return -1;
    return *(double *)field >= 1 ? 0 : error_set(error, EINVAL, "%s is under a second", word);
}

static int read_seconds(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    double seconds;

    if (parse_duration(word, &seconds, error) < 0)
        return -1;
    *(uint32_t *)field = (uint32_t)ceil(seconds);
    return 0;
}

static int read_umask(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    char *end;
    unsigned long mask = strtoul(word, &end, 8);

    if (end == word || *end || mask > 0777)
        return error_set(error, EINVAL, "\"%s\" is no octal mask, such as 022", word);
    *(mode_t *)field = (mode_t)mask;
    return 0;
}

static int read_protocol(struct config *config UNUSED, void *field, char *word, struct error *error)
{
    *(bool *)field = strcasecmp(word, "udp") == 0;
    if (*(bool *)field || strcasecmp(word, "tcp") == 0)
        return 0;
    return error_set(error, EINVAL, "\"%s\" is neither tcp nor udp", word);
}

static int read_endpoint(struct config *config, void *field, char *word, struct error *error)
{
    struct endpoint endpoint;

    return endpoint_parse(word, 1, &endpoint, error) < 0 ? -1
                                                         : read_text(config, field, word, error);
}

/* The array doubles whenever its count is a power of two. */
int config_add_name(struct config *config, struct names *names, const char *name,
                    struct error *error)
{
    if ((names->count & (names->count - 1)) == 0) {
        const char **items = config_allocate(config, (2 * names->count + 1) * sizeof *items, error);

        if (!items)
            return -1;
        for (size_t i = 0; i < names->count; i++)
            items[i] = names->items[i];
        names->items = items;
    }
    return (names->items[names->count++] = config_print(config, error, "%s", name)) ? 0 : -1;
}

static int add_name(struct config *config, void *field, char *word, struct error *error)
{
    return config_add_name(config, field, word, error);
}

static int add_names(struct config *config, void *field, char *word, struct error *error)
{
    for (char *name; (name = strsep(&word, ", \t"));)
        if (*name && add_name(config, field, name, error) < 0)
            return -1;
    return 0;
}

static int add_path(struct config *config, void *field, char *word, struct error *error)
{
    char *path = NULL;

    return read_path(config, &path, word, error) < 0 ? -1 : add_name(config, field, path, error);
}

static int add_rra(struct config *config, void *field, char *word, struct error *error)
{
    if (config->rras.count == ARCHIVE_MOST_RRAS)
        return error_set(error, E2BIG, "there are over %d", ARCHIVE_MOST_RRAS);
    return archive_check_rra(word, error) < 0 ? -1 : add_name(config, field, word, error);
}

#define FIELD(name) offsetof(struct config, name)
#define SETTING(name, reader) #name, reader, FIELD(name)

static const struct setting {
    const char *name;
    field_reader *read;
    size_t offset;
} SETTINGS[] = {
    {SETTING(host_dmax, read_seconds)},
    {SETTING(settle_time, read_delay)},

    {SETTING(default_alerts, read_switch)},
    {SETTING(notify_wait, read_duration)},
    {SETTING(drain_on, add_name)},
    {SETTING(max_drained, read_nodes)},

    {"gridname", read_text, FIELD(grid_name)},
    {SETTING(authority, read_text)},
    {SETTING(scalable, read_switch)},
    {"sflow_accept_vm_metrics", read_switch, FIELD(sflow.accept[SFLOW_VM])},
    {"sflow_accept_http_metrics", read_switch, FIELD(sflow.accept[SFLOW_HTTP])},
    {"sflow_accept_memcache_metrics", read_switch, FIELD(sflow.accept[SFLOW_MEMCACHE])},
    {"sflow_accept_jvm_metrics", read_switch, FIELD(sflow.accept[SFLOW_JVM])},
    {"sflow_multiple_http_instances", read_switch, FIELD(sflow.multiple[SFLOW_HTTP])},
    {"sflow_multiple_memcache_instances", read_switch, FIELD(sflow.multiple[SFLOW_MEMCACHE])},
    {"sflow_multiple_jvm_instances", read_switch, FIELD(sflow.multiple[SFLOW_JVM])},
    {"unsummarized_metrics", add_name, FIELD(unsummarized)},
    {"unsummarized_sflow_vm_metrics", read_switch, FIELD(unsummarized_sflow)},
    {SETTING(health_cluster, read_text)},

    {SETTING(xml_listen, read_text)},
    {SETTING(xml_port, read_port_or_off)},
    {SETTING(interactive_port, read_port_or_off)},
    {SETTING(trusted_hosts, add_names)},
    {SETTING(all_trusted, read_switch)},
    {SETTING(stream_socket, read_path)},

    {SETTING(write_rrds, read_switch)},
    {SETTING(rrd_rootdir, read_path)},
    {SETTING(journal_dir, read_path)},
    {"RRAs", add_rra, FIELD(rras)},
    {SETTING(keep_maxima, read_switch)},
    {SETTING(rrd_start_small, read_switch)},
    {SETTING(umask, read_umask)},
    {SETTING(case_sensitive_hostnames, read_switch)},
    {SETTING(max_write_delay, read_delay)},
    {SETTING(max_backlog, read_size)},
    {SETTING(recent_memory, read_size)},
    {SETTING(rrd_budget, read_budget)},
    {SETTING(rrd_min_free, read_size)},

    {"carbon_server", read_endpoint, FIELD(carbon.server)},
    {"carbon_port", read_port, FIELD(carbon.port)},
    {"carbon_protocol", read_protocol, FIELD(carbon.uses_udp)},
    {"carbon_timeout", read_count, FIELD(carbon.timeout_milliseconds)},
    {"graphite_prefix", read_text, FIELD(carbon.prefix)},
    {"graphite_path", read_text, FIELD(carbon.path)},

    {"slurm_jobs", read_switch, FIELD(slurm.followed)},
    {"slurm_bin", read_path, FIELD(slurm.programs)},
    {"slurm_interval", read_delay, FIELD(slurm.interval)},
    {"slurm_keep", read_delay, FIELD(slurm.keep_seconds)},

    {SETTING(http_listen, read_endpoint)},
    {SETTING(http_prefix, read_text)},
    {SETTING(http_show_commands, read_switch)},
    {SETTING(http_host_names, add_names)},
    {SETTING(http_views, add_path)},
    {SETTING(dispatcher_socket, read_path)},
    {SETTING(follow_dispatcher, read_path)},

    {SETTING(setuid, read_switch)},
    {SETTING(setuid_username, read_text)},
    {SETTING(debug_level, read_count)},
};

#define NO_EXPORT "Vagus exports only to Carbon and at /metrics"

static const struct {
    const char *name;
    const char *why;
} IGNORED[] = {
    {"server_threads", "one event loop serves all clients"},
    {"rrdcached_address", "Vagus batches its own writes; see max_write_delay"},
    {"summarized_metrics", "list the others in unsummarized_metrics"},
    {"memcached_parameters", NO_EXPORT},
    {"memcached_include_cluster_in_key", NO_EXPORT},
    {"riemann_server", NO_EXPORT},
    {"riemann_port", NO_EXPORT},
    {"riemann_protocol", NO_EXPORT},
    {"riemann_attributes", NO_EXPORT},
};

static int apply_setting(struct config *config, const struct setting *setting, char **words,
                         size_t count, struct error *error)
{
    bool is_list = setting->read == add_name || setting->read == add_names ||
                   setting->read == add_path || setting->read == add_rra;
    void *field = (char *)config + setting->offset;

    if (count > 0 && strcmp(words[0], "=") == 0)
        return error_set(error, EINVAL, "write %s and its value without \"=\"", setting->name);
    if (count == 0 && !is_list)
        return error_set(error, EINVAL, "%s needs a value", setting->name);
    if (count > 1 && !is_list)
        return error_set(error, EINVAL, "%s takes one value; put one with spaces in quotes",
                         setting->name);
    /* As in Ganglia, the last RRAs line is the one that counts. */
    if (setting->read == add_rra)
        config->rras.count = 0;
    for (size_t i = 0; i < count; i++)
        if (setting->read(config, field, words[i], error) < 0)
            return error_prefix(error, "%s: ", setting->name);
    return 0;
}

static void note_statement(struct pack *statements, const struct statement *statement)
{
    for (const char *at = statement->words[0]; *at; at++)
        pack_u8(statements, (uint8_t)tolower((unsigned char)*at));
    pack_u8(statements, '\0');
    for (size_t i = 1; i < statement->count; i++) {
        pack_text(statements, statement->words[i]);
        pack_u8(statements, '\n');
    }
    pack_u8(statements, '\0');
}

int config_apply(void *context, const struct statement *statement, struct error *error)
{
    const char *name = statement->words[0];
    char **words = statement->words + 1;
    size_t count = statement->count - 1;

    note_statement(&((struct config *)context)->statements, statement);
    if (strcasecmp(name, "data_source") == 0)
        return config_add_source(context, words, count, error);
    if (strcasecmp(name, "listen") == 0)
        return config_add_channel(context, words, count, error);
    if (strcasecmp(name, "alert") == 0)
        return config_add_alert(context, words, count, error);
    if (strcasecmp(name, "notify") == 0)
        return config_add_receiver(context, words, count, error);
    if (strcasecmp(name, "expect_hosts") == 0)
        return config_add_expectation(context, words, count, error);
    for (size_t i = 0; i < sizeof SETTINGS / sizeof *SETTINGS; i++)
        if (strcasecmp(name, SETTINGS[i].name) == 0)
            return apply_setting(context, &SETTINGS[i], words, count, error);
    for (size_t i = 0; i < sizeof IGNORED / sizeof *IGNORED; i++) {
        if (strcasecmp(name, IGNORED[i].name) == 0) {
            log_warning("%s:%u: %s is ignored: %s", statement->file, statement->line,
                        IGNORED[i].name, IGNORED[i].why);
            return 0;
        }
    }
    return error_set(error, EINVAL, "\"%.80s\" is no directive; see gmetad.conf(5)", name);
}
