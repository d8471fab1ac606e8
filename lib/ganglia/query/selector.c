#include "ganglia/query/selector.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define QUOTES "\"'"

enum aggregation aggregation_named(const char *word, size_t length)
{
    static const char *const names[] = {[AGGREGATE_SUM] = "sum",
                                        [AGGREGATE_MAX] = "max",
                                        [AGGREGATE_MIN] = "min",
                                        [AGGREGATE_AVG] = "avg",
                                        [AGGREGATE_COUNT] = "count"};

    for (enum aggregation each = AGGREGATE_SUM; each <= AGGREGATE_COUNT; each++)
        if (strlen(names[each]) == length && strncasecmp(word, names[each], length) == 0)
            return each;
    return AGGREGATE_NONE;
}

size_t selector_labels_length(const char *text)
{
    const char *at = text;

    while (at && *at && *at != '}') {
        if (strchr(QUOTES, *at))
            at = strchr(at + 1, *at);
        at = at ? at + 1 : NULL;
    }
    return at && *at ? (size_t)(at + 1 - text) : 0;
}

static enum aggregation leading_aggregation(const char *text)
{
    size_t length = strcspn(text, "(" BLANKS);

    return text[length + strspn(text + length, BLANKS)] == '(' ? aggregation_named(text, length)
                                                               : AGGREGATE_NONE;
}

bool selector_is_meant(const char *text)
{
    const char *labels = strchr(text, '{');

    return leading_aggregation(text) != AGGREGATE_NONE || (labels && strchr(labels, '='));
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = strchr(text, '\0'); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

/* Takes a value and the comma after it. selector_labels_length has found the quotes paired. */
static const char *take_pattern(char **rest, struct error *error)
{
    char *pattern = *rest + strspn(*rest, BLANKS);
    char *end = *pattern && strchr(QUOTES, *pattern) ? strchr(pattern + 1, *pattern) : NULL;

    if (!end)
        return trim(strsep(rest, ","));
    *end = '\0';
    *rest = end + 1;
    if (!*trim(strsep(rest, ",")))
        return pattern + 1;
    error_set(error, EINVAL, "a comma must follow \"%s\"", pattern + 1);
    return NULL;
}

static int take_matcher(char **rest, struct label_matcher *matcher, struct error *error)
{
    char *key = *rest, *sign = key + strcspn(key, "!=");

    matcher->negated = *sign == '!';
    if (sign[matcher->negated] != '=')
        return error_set(error, EINVAL, "a label is chosen as in {mount=\"/home\"}, or with !=");
    *rest = sign + matcher->negated + 1;
    if (**rest == '~' || **rest == '=')
        return error_set(error, EINVAL, "a label takes = or != and a shell pattern, such as sd*");
    *sign = '\0';
    matcher->key = trim(key);
    if (!label_key_is_valid(matcher->key))
        return error_set(error, EINVAL, "\"%s\" is no name of a label", matcher->key);
    return (matcher->pattern = take_pattern(rest, error)) ? 0 : -1;
}

static int take_labels(struct selector *selector, char *labels, struct error *error)
{
    size_t length = selector_labels_length(labels);

    if (length == 0 || labels[length])
        return error_set(error, EINVAL, "its labels must end with }, and their quotes be closed");
    labels[0] = labels[length - 1] = '\0';
    for (char *rest = labels + 1; rest && rest[strspn(rest, BLANKS)];) {
        if (selector->matcher_count == METRIC_MOST_LABELS)
            return error_set(error, EINVAL, "it has over %d labels", METRIC_MOST_LABELS);
        if (take_matcher(&rest, &selector->matchers[selector->matcher_count++], error) < 0)
            return -1;
    }
    return 0;
}

static int take_parts(struct selector *selector, char *text, struct error *error)
{
    if ((selector->aggregation = leading_aggregation(text)) != AGGREGATE_NONE) {
        char *last = strchr(text, '\0') - 1;

        if (*last != ')')
            return error_set(error, EINVAL, "it must end with )");
        *last = '\0';
        text = trim(strchr(text, '(') + 1);
        if (leading_aggregation(text) != AGGREGATE_NONE)
            return error_set(error, EINVAL, "only one of sum, max, min, avg and count can apply");
    }

    char *labels = strchr(text, '{');
    if (labels && strchr(labels, '=') && take_labels(selector, labels, error) < 0)
        return -1;
    selector->name = trim(text);
    if (!*selector->name && selector->matcher_count > 0)
        selector->name = "*";
    return *selector->name ? 0 : error_set(error, EINVAL, "it names no metric");
}

struct selector *selector_parse(const char *text, struct error *error)
{
    size_t size = strlen(text) + 1;

    if (size > SELECTOR_MOST_BYTES) {
        error_set(error, EINVAL, "a choice of metrics may have %d bytes", SELECTOR_MOST_BYTES - 1);
        return NULL;
    }

    struct selector *selector = calloc(1, sizeof *selector + 2 * size);
    if (!selector) {
        error_no_memory(error);
        return NULL;
    }
    memcpy(selector->text, text, size);
    if (take_parts(selector, trim(memcpy(selector->text + size, text, size)), error) == 0)
        return selector;
    error_prefix(error, "in %.200s: ", text);
    free(selector);
    return NULL;
}

bool selector_matches(const struct selector *selector, const struct metadata *metadata)
{
    if (fnmatch(selector->name, metadata->name, 0) != 0 &&
        fnmatch(selector->name, metadata_family(metadata), 0) != 0)
        return false;
    for (size_t i = 0; i < selector->matcher_count; i++) {
        const struct label_matcher *matcher = &selector->matchers[i];
        bool fits = fnmatch(matcher->pattern, metadata_label(metadata, matcher->key), 0) == 0;

        if (fits == matcher->negated)
            return false;
    }
    return true;
}

void aggregate_add(struct aggregate *aggregate, double value)
{
    if (isnan(value))
        return;
    if (aggregate->count++ == 0)
        aggregate->value = value;
    else if (aggregate->aggregation == AGGREGATE_MAX)
        aggregate->value = fmax(aggregate->value, value);
    else if (aggregate->aggregation == AGGREGATE_MIN)
        aggregate->value = fmin(aggregate->value, value);
    else
        aggregate->value += value;
}

double aggregate_result(const struct aggregate *aggregate)
{
    double count = (double)aggregate->count;

    if (aggregate->aggregation == AGGREGATE_COUNT)
        return count;
    if (count == 0 || (aggregate->aggregation == AGGREGATE_NONE && count > 1))
        return NAN;
    return aggregate->aggregation == AGGREGATE_AVG ? aggregate->value / count : aggregate->value;
}
