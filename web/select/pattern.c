#include "select/pattern.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "http/parameter.h"

enum { MOST_ALTERNATIVES = 8, LONGEST_PATTERN = 1024, MOST_HEAP_KB = 1024 };
enum { STEPS_A_HOST = 100000, STEPS_A_NAME = 100 };

struct pattern {
    const char *parameter;
    pcre2_code *codes[MOST_ALTERNATIVES];
    int count;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    long steps_left;
};

/* PCRE2's own match limit starts again at each place in a name, and so bounds too little. */
static int take_step(UNUSED pcre2_callout_block *block, void *context)
{
    struct pattern *pattern = context;

    return --pattern->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static pcre2_code *compile(const char *name, const char *text, uint32_t options,
                           struct error *error)
{
    PCRE2_UCHAR why[128];
    PCRE2_SIZE offset;
    int code;

    if (strlen(text) > LONGEST_PATTERN) {
        error_set(error, EINVAL, "%s: a pattern has at most %d bytes", name, LONGEST_PATTERN);
        return NULL;
    }
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                         options | PCRE2_AUTO_CALLOUT, &code, &offset, NULL);
    if (!compiled) {
        pcre2_get_error_message(code, why, sizeof why);
        error_set(error, EINVAL, "%s: \"%.200s\" is no regular expression: %s", name, text,
                  (const char *)why);
    }
    return compiled;
}

static int prepare(struct pattern *pattern, const char *const *texts, uint32_t options,
                   struct error *error)
{
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->limits)
        return error_no_memory(error);
    pcre2_set_callout(pattern->limits, take_step, pattern);
    pcre2_set_heap_limit(pattern->limits, MOST_HEAP_KB);
    for (int i = 0; i < pattern->count; i++)
        if (!(pattern->codes[i] = compile(pattern->parameter, texts[i], options, error)))
            return -1;
    return 0;
}

static struct pattern *create(const char *name, const char *const *texts, int count,
                              uint32_t options, struct error *error)
{
    struct pattern *pattern = malloc(sizeof *pattern);

    if (!pattern) {
        error_no_memory(error);
        return NULL;
    }
    *pattern = (struct pattern){.parameter = name, .count = count};
    if (prepare(pattern, texts, options, error) == 0)
        return pattern;
    pattern_destroy(pattern);
    return NULL;
}

int pattern_read(const struct request *request, const char *name, struct pattern **pattern,
                 struct error *error)
{
    const char *texts[MOST_ALTERNATIVES];
    int count = parameter_list(request, name, texts, MOST_ALTERNATIVES, error);

    *pattern = NULL;
    if (count <= 0)
        return count;
    *pattern = create(name, texts, count, PCRE2_CASELESS | PCRE2_NEVER_UTF, error);
    return *pattern ? 0 : -1;
}

struct pattern *pattern_with_case(const char *name, const char *text, struct error *error)
{
    return create(name, &text, 1, PCRE2_NEVER_UTF, error);
}

struct pattern *pattern_of_words(const char *name, const char *text, struct error *error)
{
    const uint32_t options = PCRE2_LITERAL | PCRE2_CASELESS;
    struct pattern *pattern =
        create(name, &text, 1, options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, error);

    /* What is not UTF-8 is found byte by byte. */
    return pattern ? pattern : create(name, &text, 1, options, error);
}

void pattern_last_match(const struct pattern *pattern, size_t *start, size_t *end)
{
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(pattern->match);

    *start = offsets[0];
    *end = offsets[1];
}

void pattern_destroy(struct pattern *pattern)
{
    if (!pattern)
        return;
    for (int i = 0; i < pattern->count; i++)
        pcre2_code_free(pattern->codes[i]);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    free(pattern);
}

void pattern_begin_host(struct pattern *pattern)
{
    if (pattern)
        pattern->steps_left = STEPS_A_HOST;
}

int pattern_match(struct pattern *pattern, const char *text, struct error *error)
{
    if (!pattern)
        return 1;
    pattern->steps_left += STEPS_A_NAME;
    for (int i = 0; i < pattern->count; i++) {
        int result = pcre2_match(pattern->codes[i], (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                                 pattern->match, pattern->limits);
        if (result >= 0)
            return 1;
        if (result != PCRE2_ERROR_NOMATCH)
            return error_set(error, EINVAL, "%s: the pattern backtracks too much on \"%s\"",
                             pattern->parameter, text);
    }
    return 0;
}
