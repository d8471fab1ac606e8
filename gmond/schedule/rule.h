/* Which metrics a `metric` section means, and what it calls them. */
#pragma once

#include "config/config.h"
#include "metric/metric.h"

enum { RULE_TITLE_SIZE = 512 };

struct rule {
    const struct metric_rule *settings;
    struct pcre2_real_code_8 *pattern;
    bool exact;     /* some metric has its very name, so it stands for no other */
    bool is_family; /* of devices, so it stands for no members of others */
    bool used;
};

int rule_compile(struct rule *rule, const struct metric_rule *settings, struct error *error);
void rule_release(struct rule *rule);

/* As in Ganglia, a name that is not exact stands for all that begin with it, in any letter case.
 * On a match, `title` is the rule's with \1 to \9 filled in, or "" if it has none. */
bool rule_matches(const struct rule *rule, const struct metric_description *description,
                  char title[RULE_TITLE_SIZE]);

/* The same for one device's metric, which the name of its family stands for as well. */
bool rule_matches_member(const struct rule *rule, const char *family,
                         const struct metric_description *description, char title[RULE_TITLE_SIZE]);
