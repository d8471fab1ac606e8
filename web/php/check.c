#include "php/check.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int checks_parse(const char *text, const char *between, struct checks *checks, struct error *error)
{
    char *rest = checks->text = strdup(text);

    checks->count = 0;
    if (!rest)
        return error_no_memory(error);
    for (char *check; (check = strsep(&rest, between)); checks->count++) {
        if (checks->count == MOST_CHECKS)
            return error_set(error, EINVAL, "checks: there are over %d", MOST_CHECKS);
        for (size_t i = 0; i < MOST_CHECK_FIELDS; i++)
            checks->fields[checks->count][i] = check ? strsep(&check, ",") : "";
    }
    return 0;
}

static size_t trim(const char **text)
{
    static const char blanks[] = " \t\r\n";
    size_t length = strlen(*text += strspn(*text, blanks));

    while (length > 0 && strchr(blanks, (*text)[length - 1]))
        length--;
    return length;
}

static bool read_number(const char *text, size_t length, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return length > 0 && end == text + length && strspn(text, "0123456789+-.eE") == length;
}

/* As PHP compares: as numbers if both are, else as text. */
static int check_compare(const char *value, const char *limit)
{
    const size_t length = trim(&value), limit_length = trim(&limit);
    double one, other;

    if (read_number(value, length, &one) && read_number(limit, limit_length, &other))
        return (one > other) - (one < other);

    const int order = strncmp(value, limit, length < limit_length ? length : limit_length);
    return order ? order : (length > limit_length) - (length < limit_length);
}

static bool holds(const char *test, int order, bool if_equal, bool if_unequal)
{
    return (strcmp(test, "less") == 0 && order < 0) || (strcmp(test, "more") == 0 && order > 0) ||
           (strcmp(test, "equal") == 0 && if_equal) ||
           (strcmp(test, "notequal") == 0 && if_unequal);
}

bool check_passes(const char *value, const char *test, const char *limit)
{
    const int order = check_compare(value, limit);

    return holds(test, -order, order != 0, order == 0);
}

bool check_fails(const char *value, const char *test, const char *limit)
{
    const int order = check_compare(value, limit);

    return holds(test, order, order == 0, order != 0);
}

struct pack *results_next(struct results *results)
{
    if (results->count++ > 0)
        text_add(&results->text, results->separator);
    return &results->text;
}

void results_add(struct results *results, const char *status, const char *host, const char *metric,
                 const struct php_value *value)
{
    struct pack *out = results_next(results);

    text_format(out, "%s%s%s%s = ", status, host ? host : "", host ? " " : "", metric);
    text_add(out, value->text);
    text_format(out, " %s%s", value->units, value->stale ? " (stale)" : "");
}

void results_write(struct pack *out, const char *before, const struct results *results)
{
    text_add(out, before);
    pack_raw(out, results->text.data, results->text.size);
    out->failed |= results->text.failed;
}
