#include "config/schema.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "config/config.h"
#include "ganglia/datagram/datagram.h"
#include "ganglia/model/model.h"

static int check_range(cfg_t *section, cfg_opt_t *option, double lowest, double highest)
{
    double value = option->type == CFGT_INT ? (double)cfg_opt_getnint(option, 0)
                                            : cfg_opt_getnfloat(option, 0);

    if (value >= lowest && value <= highest)
        return 0;
    cfg_error(section, "%s is %.15g, and must be from %.15g to %.15g", option->name, value, lowest,
              highest);
    return -1;
}

static int check_choice(cfg_t *section, cfg_opt_t *option, const char *one, const char *other)
{
    const char *value = cfg_opt_getnstr(option, 0);

    if (strcasecmp(value, one) == 0 || strcasecmp(value, other) == 0)
        return 0;
    cfg_error(section, "%s is \"%s\", and must be %s or %s", option->name, value, one, other);
    return -1;
}

static int check_count(cfg_t *section, cfg_opt_t *option, unsigned most)
{
    if (cfg_opt_size(option) <= most)
        return 0;
    cfg_error(section, "there are over %u %s sections", most, option->name);
    return -1;
}

#define CHECK(name, check, ...)                        \
    static int name(cfg_t *section, cfg_opt_t *option) \
    {                                                  \
        return check(section, option, __VA_ARGS__);    \
    }

CHECK(natural, check_range, 0, INT_MAX)
CHECK(positive, check_range, 1, INT_MAX)
CHECK(interval, check_range, 0.1, INT_MAX)
CHECK(one_byte, check_range, 0, UCHAR_MAX)
CHECK(port_number, check_range, 1, USHRT_MAX)
CHECK(name_length, check_range, 32, MODEL_NAME_SIZE - 1)
CHECK(message_length, check_range, 512, USHRT_MAX)
CHECK(family_name, check_choice, "inet4", "inet6")
CHECK(verdict, check_choice, "allow", "deny")
CHECK(scope_name, check_choice, "host", "cgroup")
CHECK(plugin_count, check_count, CONFIG_MOST_PLUGINS)
CHECK(parameter_count, check_count, CONFIG_MOST_PARAMETERS)

// clang-format off
#define WHOLE(key, usual, check) \
    {.name = (key), .type = CFGT_INT, .def.number = (usual), .validcb = (check)}
#define REAL(key, usual, check) \
    {.name = (key), .type = CFGT_FLOAT, .def.fpnumber = (usual), .validcb = (check)}
#define CHOICE(key, usual, check) \
    {.name = (key), .type = CFGT_STR, .def.string = (usual), .validcb = (check)}
#define CAPPED(key, options, titles, check) \
    {.name = (key), .type = CFGT_SEC, .flags = CFGF_MULTI | (titles), .subopts = (options), \
     .validcb = (check)}
// clang-format on
#define TEXT(key, usual) CFG_STR(key, usual, CFGF_NONE)
#define FLAG(key, usual) CFG_BOOL(key, (usual) ? cfg_true : cfg_false, CFGF_NONE)
#define LIST(key) CFG_STR_LIST(key, NULL, CFGF_NONE)
#define ONE(key, options) CFG_SEC(key, options, CFGF_NONE)
#define MANY(key, options) CFG_SEC(key, options, CFGF_MULTI)

static cfg_opt_t GLOBALS[] = {
    FLAG("daemonize", true),
    FLAG("setuid", true),
    TEXT("user", "nobody"),
    WHOLE("debug_level", 0, NULL),
    WHOLE("max_udp_msg_len", DATAGRAM_USUAL_BYTES, message_length),
    FLAG("mute", false),
    FLAG("deaf", false),
    FLAG("allow_extra_data", true),
    WHOLE("host_dmax", 86400, natural),
    WHOLE("host_tmax", GANGLIA_HOST_TMAX, positive),
    WHOLE("cleanup_threshold", 300, natural),
    FLAG("gexec", false),
    WHOLE("send_metadata_interval", 0, natural),
    TEXT("module_dir", NULL),
    TEXT("override_hostname", NULL),
    TEXT("override_ip", NULL),
    TEXT("tags", ""),

    /* Ganglia has none of the rest. */
    FLAG("default_metrics", false),
    CHOICE("node_scope", "host", scope_name),
    TEXT("worker_dir", ""),
    TEXT("proc_root", "/proc"),
    TEXT("sys_root", "/sys"),
    TEXT("mount_root", ""),
    TEXT("python_interpreter", "python3"),
    TEXT("plugin_dir", "/etc/vagus/plugins.d"),
    REAL("plugin_scan_every", 20, interval),
    WHOLE("max_hosts", MODEL_USUAL_HOSTS, positive),
    WHOLE("max_metrics", MODEL_USUAL_SERIES, positive),
    WHOLE("max_metrics_per_host", MODEL_USUAL_SERIES_OF_HOST, positive),
    WHOLE("max_name_length", MODEL_NAME_SIZE - 1, name_length),
    WHOLE("max_text_length", MODEL_USUAL_TEXT_BYTES, positive),
    WHOLE("max_clients", 256, positive),
    REAL("client_deadline", 600, interval),
    CFG_END(),
};

static cfg_opt_t CLUSTER[] = {
    TEXT("name", "unspecified"),
    TEXT("owner", "unspecified"),
    TEXT("latlong", "unspecified"),
    TEXT("url", "unspecified"),
    CFG_END(),
};

static cfg_opt_t HOST[] = {TEXT("location", "unspecified"), CFG_END()};

static cfg_opt_t ACCESS[] = {
    TEXT("ip", NULL),
    TEXT("mask", NULL),
    CHOICE("action", NULL, verdict),
    CFG_END(),
};

static cfg_opt_t ACL[] = {CHOICE("default", "allow", verdict), MANY("access", ACCESS), CFG_END()};

static cfg_opt_t SEND_CHANNEL[] = {
    TEXT("mcast_join", NULL),     TEXT("mcast_if", NULL),
    TEXT("host", NULL),           WHOLE("port", GANGLIA_PORT, port_number),
    WHOLE("ttl", 1, one_byte),    TEXT("bind", NULL),
    FLAG("bind_hostname", false), CFG_END(),
};

static cfg_opt_t RECEIVE_CHANNEL[] = {
    TEXT("mcast_join", NULL),
    TEXT("mcast_if", NULL),
    TEXT("bind", NULL),
    WHOLE("port", GANGLIA_PORT, port_number),
    CHOICE("family", "inet4", family_name),
    FLAG("retry_bind", true),
    WHOLE("buffer", 0, natural),
    ONE("acl", ACL),
    CFG_END(),
};

static cfg_opt_t ACCEPT_CHANNEL[] = {
    TEXT("bind", NULL),
    WHOLE("port", GANGLIA_PORT, port_number),
    TEXT("interface", NULL),
    CHOICE("family", "inet4", family_name),
    WHOLE("timeout", -1, NULL),
    FLAG("gzip_output", false),
    ONE("acl", ACL),
    CFG_END(),
};

static cfg_opt_t METRIC[] = {
    TEXT("name", NULL),
    TEXT("name_match", NULL),
    REAL("value_threshold", -1, NULL),
    REAL("percent_threshold", 0, natural),
    TEXT("title", NULL),
    CFG_END(),
};

static cfg_opt_t GROUP[] = {
    FLAG("collect_once", false),
    REAL("collect_every", 60, natural),
    REAL("time_threshold", 3600, natural),
    MANY("metric", METRIC),
    CFG_END(),
};

static cfg_opt_t PARAMETER[] = {TEXT("value", ""), CFG_END()};

static cfg_opt_t MODULE[] = {
    TEXT("name", NULL),
    TEXT("language", "C/C++"),
    FLAG("enabled", true),
    TEXT("path", NULL),
    TEXT("params", NULL),
    TEXT("interpreter", NULL),
    CAPPED("param", PARAMETER, CFGF_TITLE, parameter_count),
    REAL("timeout", PLUGIN_USUAL_TIMEOUT, interval),
    CFG_END(),
};

static cfg_opt_t MODULES[] = {CAPPED("module", MODULE, CFGF_NONE, plugin_count), CFG_END()};

static cfg_opt_t RENAMING[] = {TEXT("to", NULL), CFG_END()};

static cfg_opt_t PLUGIN[] = {
    TEXT("name", NULL),
    FLAG("enabled", true),
    TEXT("path", NULL),
    REAL("collect_every", PLUGIN_USUAL_INTERVAL, interval),
    REAL("timeout", PLUGIN_USUAL_TIMEOUT, interval),
    CAPPED("param", PARAMETER, CFGF_TITLE, parameter_count),
    LIST("keep"),
    LIST("drop"),
    LIST("drop_labels"),
    CAPPED("rename", RENAMING, CFGF_TITLE, parameter_count),
    CAPPED("rename_label", RENAMING, CFGF_TITLE, parameter_count),
    CFG_END(),
};

static cfg_opt_t SFLOW[] = {
    WHOLE("udp_port", SFLOW_PORT, port_number),
    FLAG("accept_vm_metrics", true),
    FLAG("accept_http_metrics", true),
    FLAG("accept_memcache_metrics", true),
    FLAG("accept_jvm_metrics", true),
    FLAG("multiple_http_instances", false),
    FLAG("multiple_memcache_instances", false),
    FLAG("multiple_jvm_instances", false),
    CFG_END(),
};

static cfg_opt_t ROOT[] = {
    ONE("globals", GLOBALS),
    ONE("cluster", CLUSTER),
    ONE("host", HOST),
    MANY("udp_send_channel", SEND_CHANNEL),
    MANY("udp_recv_channel", RECEIVE_CHANNEL),
    MANY("tcp_accept_channel", ACCEPT_CHANNEL),
    MANY("collection_group", GROUP),
    ONE("modules", MODULES),
    CAPPED("plugin", PLUGIN, CFGF_NONE, plugin_count),
    ONE("sflow", SFLOW),
    CFG_END(),
};

/* libconfuse gives its error function no context. */
static struct fault {
    int line;
    struct error error;
} first_fault;

__attribute__((format(printf, 2, 0))) static void note_fault(cfg_t *section, const char *format,
                                                             va_list arguments)
{
    if (first_fault.line > 0)
        return;
    first_fault.line = section->line;
    vsnprintf(first_fault.error.text, sizeof first_fault.error.text, format, arguments);
    if (strcmp(section->name, "root") != 0)
        error_prefix(&first_fault.error, "%s: ", section->name);
}

cfg_t *schema_parse(const struct config_text *text, struct error *error)
{
    cfg_t *root = cfg_init(ROOT, CFGF_NOCASE);

    if (!root) {
        error_no_memory(error);
        return NULL;
    }
    first_fault = (struct fault){.error.text = "cannot make sense of this"};
    cfg_set_error_function(root, note_fault);
    if (cfg_parse_buf(root, (const char *)text->bytes.data) == CFG_SUCCESS)
        return root;

    error_set(error, EINVAL, "%s", first_fault.error.text);
    config_text_blame(text, first_fault.line > 0 ? first_fault.line : root->line, error);
    cfg_free(root);
    return NULL;
}
