#include "config/plugin_rules.h"

#include <errno.h>
#include <string.h>

static int read_selectors(selector_array *selectors, cfg_t *section, const char *key,
                          struct error *error)
{
    if (array_reserve(selectors, cfg_size(section, key)) < 0)
        return error_no_memory(error);
    for (unsigned i = 0; i < cfg_size(section, key); i++) {
        struct selector *selector = selector_parse(cfg_getnstr(section, key, i), error);

        if (!selector)
            return error_prefix(error, "%s: ", key);
        selectors->items[selectors->count++] = selector;
        if (selector->aggregation != AGGREGATE_NONE)
            return error_set(error, EINVAL, "%s: %s combines metrics; it can only choose them", key,
                             selector->text);
    }
    return 0;
}

static struct renaming renaming_at(cfg_t *section, const char *key, unsigned index)
{
    cfg_t *rule = cfg_getnsec(section, key, index);
    const char *to = cfg_getstr(rule, "to");

    return (struct renaming){cfg_title(rule), to ? to : ""};
}

static int read_families(struct plugin_rules *rules, cfg_t *section, struct error *error)
{
    for (unsigned i = 0; i < cfg_size(section, "rename"); i++) {
        struct renaming rule = renaming_at(section, "rename", i);
        const char *star = strchr(rule.from, '*'), *new_star = strchr(rule.to, '*');

        if (!rule.to[0] || (star && star[1]) || (new_star && new_star[1]) || !star != !new_star)
            return error_set(error, EINVAL,
                             "rename \"%s\": it needs `to`, a name; both may end in *", rule.from);
        if (array_push(&rules->families, rule) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static int read_labels(struct plugin_rules *rules, cfg_t *section, struct error *error)
{
    for (unsigned i = 0; i < cfg_size(section, "rename_label"); i++) {
        struct renaming rule = renaming_at(section, "rename_label", i);

        if (!label_key_is_valid(rule.to))
            return error_set(error, EINVAL,
                             "rename_label \"%s\": it needs `to`, a word of letters, digits and _",
                             rule.from);
        if (array_push(&rules->labels, rule) < 0)
            return error_no_memory(error);
    }
    for (unsigned i = 0; i < cfg_size(section, "drop_labels"); i++) {
        struct renaming rule = {cfg_getnstr(section, "drop_labels", i), NULL};

        if (array_push(&rules->labels, rule) < 0)
            return error_no_memory(error);
    }
    return 0;
}

int plugin_rules_read(struct plugin_rules *rules, cfg_t *section, struct error *error)
{
    if (read_selectors(&rules->keep, section, "keep", error) < 0 ||
        read_selectors(&rules->drop, section, "drop", error) < 0 ||
        read_families(rules, section, error) < 0)
        return -1;
    return read_labels(rules, section, error);
}

static void release_selectors(selector_array *selectors)
{
    ARRAY_EACH (selector, selectors)
        free(*selector);
    array_release(selectors);
}

void plugin_rules_release(struct plugin_rules *rules)
{
    release_selectors(&rules->keep);
    release_selectors(&rules->drop);
    array_release(&rules->families);
    array_release(&rules->labels);
}
