#include "plugin/rules.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static bool any_matches(const selector_array *selectors, const struct sample *sample)
{
    const struct metadata metadata = {.name = sample->name,
                                      .extra_count = sample->description.extra_count,
                                      .extras = sample->extras};

    ARRAY_EACH (selector, selectors) {
        if (selector_matches(*selector, &metadata))
            return true;
    }
    return false;
}

bool rules_keep(const struct plugin_rules *rules, const struct sample *sample)
{
    return (rules->keep.count == 0 || any_matches(&rules->keep, sample)) &&
           !any_matches(&rules->drop, sample);
}

/* A * at the end of both names stands for the rest. */
static const char *new_family(const struct plugin_rules *rules, const char *family,
                              char room[MODEL_NAME_SIZE])
{
    ARRAY_EACH (rule, &rules->families) {
        size_t stem = strcspn(rule->from, "*"), new_stem = strcspn(rule->to, "*");

        if (strncmp(family, rule->from, stem) != 0 || (!rule->from[stem] && family[stem]))
            continue;
        snprintf(room, MODEL_NAME_SIZE, "%.*s%s", (int)new_stem, rule->to,
                 rule->to[new_stem] ? family + stem : "");
        return room;
    }
    return family;
}

/* NULL for one that is dropped. */
static const char *new_key(const struct plugin_rules *rules, const char *key)
{
    ARRAY_EACH (rule, &rules->labels) {
        if (fnmatch(rule->from, key, 0) == 0)
            return rule->to;
    }
    return key;
}

int rules_rename(const struct plugin_rules *rules, struct sample *sample,
                 char room[MODEL_NAME_SIZE], struct error *error)
{
    const char *family = new_family(rules, sample->family, room);
    bool changed = family != sample->family;
    size_t kept = 0;

    for (size_t i = 0; i < sample->label_count; i++) {
        const char *key = new_key(rules, sample->labels[i].key);

        changed |= key != sample->labels[i].key;
        if (key)
            sample->labels[kept++] = (struct metric_label){key, sample->labels[i].value};
    }
    if (!changed)
        return 0;
    sample->family = family;
    sample->label_count = kept;
    sample->was_flat &= sample->own_name != NULL;
    return sample_compose(sample, error);
}
