/* gmond.conf, and the patterns in it. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "schedule/rule.h"

static void try_rules(const struct collection_group *group)
{
    char title[RULE_TITLE_SIZE];
    struct rule rule;

    for (size_t i = 0; i < group->rules.count; i++) {
        if (rule_compile(&rule, &group->rules.items[i], NULL) == 0)
            rule_matches(&rule, &(struct metric_description){.name = "load_one"}, title);
        rule_release(&rule);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct error error;

    /* An include would read this machine's files. */
    struct config *config = strcasestr(text, "include") ? NULL : config_parse("f", text, &error);
    for (size_t i = 0; config && i < config->groups.count; i++)
        try_rules(&config->groups.items[i]);
    config_destroy(config);
    free(text);
    return 0;
}
