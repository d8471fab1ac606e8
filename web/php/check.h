/* The checks of ganglia-web's Nagios scripts, and the lists of their results. */
#pragma once

#include "php/answer.h"

enum { MOST_CHECKS = 100, MOST_CHECK_FIELDS = 5 };

/* Checks between colons, each of fields between commas: "load_one,more,5:disk_free,less,9". */
struct checks {
    char *text;
    const char *fields[MOST_CHECKS][MOST_CHECK_FIELDS]; /* "" for one that is missing */
    size_t count;
};

/* `between` separates checks. Free `text` afterwards, even after a failure. */
int checks_parse(const char *text, const char *between, struct checks *checks, struct error *error);

/* `test` names what is critical: less, more, equal or notequal. At the limit itself, a value
 * neither passes less and more, nor fails them. An unknown test is never passed, and never failed.
 */
bool check_passes(const char *value, const char *test, const char *limit);
bool check_fails(const char *value, const char *test, const char *limit);

struct results {
    const char *separator;
    struct pack text;
    size_t count;
};

/* Counts one more, and returns where to write it. */
struct pack *results_next(struct results *results);

/* "STATUS [HOST] METRIC = VALUE UNITS". `host` may be NULL. */
void results_add(struct results *results, const char *status, const char *host, const char *metric,
                 const struct php_value *value);

/* Appends `before` and the list. */
void results_write(struct pack *out, const char *before, const struct results *results);
