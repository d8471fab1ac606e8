#include "schedule/rule.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { CAPTURES = 10 };

int rule_compile(struct rule *rule, const struct metric_rule *settings, struct error *error)
{
    PCRE2_UCHAR cause[128];
    PCRE2_SIZE offset;
    int code;

    *rule = (struct rule){.settings = settings};
    if (!settings->is_pattern)
        return 0;
    rule->pattern =
        pcre2_compile((PCRE2_SPTR)settings->name, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
    if (rule->pattern)
        return 0;
    pcre2_get_error_message(code, cause, sizeof cause);
    return error_set(error, EINVAL, "name_match \"%s\": %s, at character %zu", settings->name,
                     (char *)cause, offset);
}

void rule_release(struct rule *rule)
{
    pcre2_code_free(rule->pattern);
}

static void fill_title(const char *template, const char *name, const PCRE2_SIZE *spans, int count,
                       char title[RULE_TITLE_SIZE])
{
    size_t size = 0;

    title[0] = '\0';
    for (const char *next = template; next && *next && size < RULE_TITLE_SIZE; next++) {
        const char *piece = next;
        int length = 1;

        if (count > 0 && next[0] == '\\' && next[1] >= '0' && next[1] <= '9') {
            int capture = *++next - '0';

            if (capture >= count || spans[2 * capture] >= spans[2 * capture + 1])
                continue;
            piece = name + spans[2 * capture];
            length = (int)(spans[2 * capture + 1] - spans[2 * capture]);
        }
        size += snprintf(title + size, RULE_TITLE_SIZE - size, "%.*s", length, piece);
    }
}

static bool matches_pattern(const struct rule *rule, const char *name, char title[RULE_TITLE_SIZE])
{
    pcre2_match_data *match = pcre2_match_data_create(CAPTURES, NULL);
    int count = match ? pcre2_match(rule->pattern, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                                    match, NULL)
                      : -1;

    if (count >= 0)
        fill_title(rule->settings->title, name, pcre2_get_ovector_pointer(match),
                   count > 0 ? count : CAPTURES, title);
    pcre2_match_data_free(match);
    return count >= 0;
}

bool rule_matches(const struct rule *rule, const struct metric_description *description,
                  char title[RULE_TITLE_SIZE])
{
    const char *name = description->name;
    const char *wanted = rule->settings->name;

    if (rule->pattern)
        return matches_pattern(rule, name, title);
    if ((rule->exact ? strcmp(name, wanted) : strncasecmp(name, wanted, strlen(wanted))) != 0)
        return false;
    fill_title(rule->settings->title, name, NULL, 0, title);
    return true;
}

bool rule_matches_member(const struct rule *rule, const char *family,
                         const struct metric_description *description, char title[RULE_TITLE_SIZE])
{
    if (!rule->is_family)
        return rule_matches(rule, description, title);
    fill_title(rule->settings->title, description->name, NULL, 0, title);
    return strcmp(rule->settings->name, family) == 0;
}
