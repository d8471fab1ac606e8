/* The directives about alerts: alert and notify, and the default rules. */
#include "config/private.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <utlist.h>

enum { MOST_RULES = 4096, MOST_RECEIVERS = 64 };

/* Each also works with Ganglia's gmond, as far as that has the metric. */
static const char *const DEFAULT_RULES[][2] = {
    {"host-down", "down"},
    {"overloaded", "load_one / cpu_num > 2 for 5m"},
    {"out-of-memory", "mem_available / mem_total < 0.05 or (absent(mem_available) and "
                      "(mem_free + mem_buffers + mem_cached) / mem_total < 0.05) for 1m"},
    {"disk-full", "fs_used > 90 or (absent(fs_used) and part_max_used > 90) for 5m"},
    {"inodes-full", "fs_inodes_used > 90 for 5m"},
    {"cpu-hot", "cpu_temp > 95 for 1m"},
    {"gpu-hot", "gpu_temp > 90 for 1m"},
    {"gpu-failing", "gpu_failing > 0"},
};

static struct alert_config *add_rule(struct config *config, const char *name, const char *text,
                                     struct error *error)
{
    struct alert_config *alert = config_allocate(config, sizeof *alert, error);

    if (!alert || !(alert->name = config_print(config, error, "%s", name)) ||
        !(alert->text = config_print(config, error, "%s", text)))
        return NULL;
    if (config->alert_count == MOST_RULES) {
        error_set(error, E2BIG, "there are over %d alerts", MOST_RULES);
        return NULL;
    }
    for (const struct alert_config *other = config->alerts; other; other = other->next)
        alert->ordinal += strcmp(other->name, name) == 0;
    alert->index = config->alert_count++;
    DL_APPEND(config->alerts, alert);
    if (condition_parse(text, &alert->condition, error) == 0)
        return alert;
    error_prefix(error, "alert \"%s\": ", name);
    return NULL;
}

int config_add_alert(struct config *config, char **words, size_t count, struct error *error)
{
    if (count < 2 || count > 3 || !*words[0])
        return error_set(error, EINVAL,
                         "alert takes a name, a condition and perhaps a command, each in quotes: "
                         "alert \"hot\" \"cpu_temp > 85 for 30s\" \"/usr/local/bin/page\"");
    if (count == 2 && strcasecmp(words[1], "off") == 0)
        return config_add_name(config, &config->alerts_off, words[0], error);

    struct alert_config *alert = add_rule(config, words[0], words[1], error);
    if (!alert || (count == 3 && !(alert->command = config_print(config, error, "%s", words[2]))))
        return -1;
    return 0;
}

static int check_target(const struct receiver_config *receiver, struct error *error)
{
    const char *target = receiver->target;

    if (receiver->kind == RECEIVER_COMMAND)
        return 0;
    for (const char *at = target; *at; at++)
        if ((unsigned char)*at < ' ' || (receiver->kind != RECEIVER_MAIL && strchr(" \"\\", *at)))
            return error_set(error, EINVAL, "notify: its address has a byte that none may have");
    if (receiver->kind == RECEIVER_MAIL || fnmatch("http?(s)://?*", target, FNM_EXTMATCH) == 0)
        return 0;
    return error_set(error, EINVAL, "notify: the address must begin with http:// or https://");
}

const char *receiver_kind_name(enum receiver_kind kind)
{
    static const char *const names[] = {"command", "mail", "webhook", "alertmanager"};

    return names[kind];
}

int config_add_receiver(struct config *config, char **words, size_t count, struct error *error)
{
    struct receiver_config *receiver = config_allocate(config, sizeof *receiver, error);

    if (!receiver)
        return -1;
    while (count > 0 && receiver->kind < RECEIVER_KINDS &&
           strcasecmp(words[0], receiver_kind_name(receiver->kind)) != 0)
        receiver->kind++;
    if (count < 2 || receiver->kind == RECEIVER_KINDS || !*words[1])
        return error_set(error, EINVAL,
                         "notify takes command, mail, webhook or alertmanager, then where to, and "
                         "perhaps names of alerts: notify mail root@localhost \"disk-*\"");
    receiver->number = config->receivers ? config->receivers->prev->number + 1 : 1;
    if (receiver->number > MOST_RECEIVERS)
        return error_set(error, E2BIG, "there are over %d notify lines", MOST_RECEIVERS);
    if (!(receiver->target = config_print(config, error, "%s", words[1])) ||
        check_target(receiver, error) < 0)
        return -1;
    for (size_t i = 2; i < count; i++)
        if (config_add_name(config, &receiver->alerts, words[i], error) < 0)
            return -1;
    DL_APPEND(config->receivers, receiver);
    return 0;
}

static bool any_matches(const struct names *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

bool receiver_takes(const struct receiver_config *receiver, const char *alert)
{
    return receiver->alerts.count == 0 || any_matches(&receiver->alerts, alert);
}

const struct alert_config *config_same_alert(const struct config *config, const char *name,
                                             uint32_t ordinal)
{
    const struct alert_config *alert = config->alerts;

    while (alert && (alert->ordinal != ordinal || strcmp(alert->name, name) != 0))
        alert = alert->next;
    return alert;
}

const struct alert_config *config_find_alert(const struct config *config, const char *pattern)
{
    const struct alert_config *alert = config->alerts;

    while (alert && fnmatch(pattern, alert->name, 0) != 0)
        alert = alert->next;
    return alert;
}

static int check_names(const struct config *config, const char *directive,
                       const struct names *patterns, struct error *error)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (!config_find_alert(config, patterns->items[i]))
            return error_set(error, EINVAL, "%s names \"%s\", and there is no such alert",
                             directive, patterns->items[i]);
    return 0;
}

static int add_defaults(struct config *config, struct error *error)
{
    enum { COUNT = sizeof DEFAULT_RULES / sizeof *DEFAULT_RULES };

    for (size_t off = 0; off < config->alerts_off.count; off++) {
        size_t i = 0;

        while (i < COUNT && fnmatch(config->alerts_off.items[off], DEFAULT_RULES[i][0], 0) != 0)
            i++;
        if (i == COUNT)
            return error_set(error, EINVAL, "alert \"%s\" off: there is no such default alert",
                             config->alerts_off.items[off]);
    }
    for (size_t i = 0; config->default_alerts && i < COUNT; i++) {
        const char *name = DEFAULT_RULES[i][0];

        if (config_find_alert(config, name) || any_matches(&config->alerts_off, name))
            continue;

        struct alert_config *alert = add_rule(config, name, DEFAULT_RULES[i][1], error);
        if (!alert)
            return -1;
        alert->is_default = true;
    }
    return 0;
}

int config_complete_alerts(struct config *config, struct error *error)
{
    const struct receiver_config *receiver;
    struct alert_config *alert;

    if (add_defaults(config, error) < 0 ||
        check_names(config, "drain_on", &config->drain_on, error) < 0)
        return -1;
    DL_FOREACH (config->receivers, receiver)
        if (check_names(config, "notify", &receiver->alerts, error) < 0)
            return -1;
    DL_FOREACH (config->alerts, alert)
        alert->drains = any_matches(&config->drain_on, alert->name);
    return 0;
}
