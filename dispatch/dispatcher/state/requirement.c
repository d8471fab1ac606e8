#include "dispatcher/state/requirement.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "control/job/spec.h"
#include "control/label.h"
#include "ganglia/query/selector.h"

#define BLANKS " \t"

static const struct comparison {
    const char *sign;
    bool below, equal, above;
} COMPARISONS[] = {{"<=", 1, 1, 0}, {">=", 0, 1, 1}, {"==", 0, 1, 0}, {"!=", 1, 0, 1},
                   {"<", 1, 0, 0},  {">", 0, 0, 1},  {"=", 0, 1, 0}};

/* ---- Reading ---- */

static const struct comparison *take_comparison(const char **at)
{
    for (size_t i = 0; i < sizeof COMPARISONS / sizeof *COMPARISONS; i++) {
        size_t length = strlen(COMPARISONS[i].sign);

        if (strncmp(*at, COMPARISONS[i].sign, length) == 0) {
            *at += length;
            return &COMPARISONS[i];
        }
    }
    return NULL;
}

/* These fail with nothing but errno. */
static int take_word(const char **at, char **word)
{
    const char *start = *at + strspn(*at, BLANKS);
    size_t length = strcspn(start, "<>=!|" BLANKS);

    *at = start + length + strspn(start + length, BLANKS);
    if (length == 0 || length >= JOB_MAX_NAME)
        return error_set(NULL, EINVAL, "no word");
    return (*word = strndup(start, length)) ? 0 : -1;
}

/* As take_word, but the signs in a metric's {labels} do not end it. */
static int take_name(const char **at, char **name)
{
    const char *start = *at + strspn(*at, BLANKS);
    size_t length = strcspn(start, "{<>=!|");
    size_t labels = start[length] == '{' ? selector_labels_length(start + length) : 0;

    length += labels + strcspn(start + length + labels, "<>=!|");

    const char *end = start + length;
    while (length > 0 && strchr(BLANKS, start[length - 1]))
        length--;

    char text[JOB_MAX_NAME];
    snprintf(text, sizeof text, "%.*s", (int)length, start);
    if (length >= sizeof text || !selector_is_meant(text))
        return take_word(at, name);

    struct selector *selector = selector_parse(text, NULL);
    if (!selector)
        return -1;
    free(selector);
    *at = end;
    return (*name = strdup(text)) ? 0 : -1;
}

static int check_label_test(const struct test *test)
{
    if (test->name[label_word_length(test->name)] ||
        (test->text && test->text[label_word_length(test->text)]))
        return error_set(NULL, EINVAL, "no label");
    return 0;
}

static int take_test(const char **at, struct test *test, struct user *user)
{
    *at += strspn(*at, BLANKS);
    test->negated = **at == '!';
    *at += test->negated;
    if (take_name(at, &test->name) < 0)
        return -1;

    const struct comparison *comparison = test->negated ? NULL : take_comparison(at);
    if (!comparison)
        return check_label_test(test);
    if (take_word(at, &test->text) < 0)
        return -1;
    test->below = comparison->below;
    test->equal = comparison->equal;
    test->above = comparison->above;
    if (parse_real(test->text, &test->bound, NULL) == 0)
        return (test->metric = metric_acquire(user, test->name)) ? 0 : error_no_memory(NULL);
    test->negated = !test->equal;
    return test->below == test->above ? check_label_test(test)
                                      : error_set(NULL, EINVAL, "text has no order");
}

int requirement_parse(struct requirement *requirement, struct user *user, const char *text,
                      struct error *error)
{
    if (!(requirement->text = strdup(text)))
        return error_no_memory(error);
    for (const char *at = text; requirement->tests.count < JOB_MAX_ALTERNATIVES; at++) {
        size_t index = requirement->tests.count;
        int status = array_extend(&requirement->tests, index + 1) < 0
                         ? -1
                         : take_test(&at, &requirement->tests.items[index], user);

        if (status < 0 && errno == ENOMEM)
            return error_no_memory(error);
        if (status < 0 || (*at && *at != '|'))
            return error_set(error, EINVAL,
                             "the requirement \"%.200s\" is not a label or a comparison, as in "
                             "ssd, os=debian, cpu_temp<85 or max(gpu_temp)<80",
                             text);
        if (!*at)
            return 0;
    }
    return error_set(error, EINVAL, "a requirement may have %d alternatives", JOB_MAX_ALTERNATIVES);
}

void requirement_release(struct requirement *requirement, struct user *user)
{
    ARRAY_EACH (test, &requirement->tests) {
        if (test->metric)
            metric_release(user, test->metric);
        free(test->name);
        free(test->text);
    }
    array_release(&requirement->tests);
    free(requirement->text);
}

/* ---- Judging ---- */

/* False for NaN. */
static bool compares(const struct test *test, double value)
{
    return (test->below && value < test->bound) || (test->equal && value == test->bound) ||
           (test->above && value > test->bound);
}

static bool value_matches(const struct test *test, const char *value)
{
    double number;

    if (test->metric)
        return parse_real(value, &number, NULL) == 0 ? compares(test, number)
                                                     : test->below && test->above;
    return !test->text || strcasecmp(value, test->text) == 0;
}

enum verdict { FAILS, HOLDS, UP_TO_METRIC };

static enum verdict judge_labels(const struct test *test, const struct node *node)
{
    bool named = false, matched = false;

    for (size_t i = 0; i < node->info->n_labels; i++) {
        const char *value = label_value(node->info->labels[i], test->name);

        named |= value != NULL;
        matched |= value && value_matches(test, value);
    }
    if (test->metric && !named)
        return UP_TO_METRIC;
    return matched != test->negated ? HOLDS : FAILS;
}

bool requirement_may_hold(const struct requirement *requirement, const struct node *node,
                          struct error *why)
{
    ARRAY_EACH (test, &requirement->tests)
        if (judge_labels(test, node) != FAILS)
            return true;
    error_set(why, ENODEV, "its labels do not meet %.200s", requirement->text);
    return false;
}

bool requirement_holds(const struct requirement *requirement, const struct node *node,
                       struct error *why)
{
    const struct metric *metric = NULL;

    ARRAY_EACH (test, &requirement->tests) {
        enum verdict verdict = judge_labels(test, node);

        if (verdict == UP_TO_METRIC)
            metric = test->metric;
        if (verdict == HOLDS ||
            (verdict == UP_TO_METRIC && compares(test, metric_value(metric, node))))
            return true;
    }
    if (!metric)
        return requirement_may_hold(requirement, node, why);
    if (isnan(metric_value(metric, node)))
        error_set(why, ENODEV, "it reports no %s", metric->name);
    else
        error_set(why, ENODEV, "its %s is %g, and the job requires %.200s", metric->name,
                  metric_value(metric, node), requirement->text);
    return false;
}
