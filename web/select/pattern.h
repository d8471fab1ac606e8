/* Users' regular expressions over names: PCRE, unanchored and blind to case, as in ganglia-web.
 * Their length is capped, and so is their work on one host, during which the loop waits. */
#pragma once

#include "http/request.h"

struct pattern;

/* Reads a parameter that may repeat; a name need match only one of its values. Leaves `*pattern`
 * NULL if there is none. `name` must outlive the pattern. */
int pattern_read(const struct request *request, const char *name, struct pattern **pattern,
                 struct error *error);

/* One that heeds case, as those of ganglia-web's Nagios checks do. */
struct pattern *pattern_with_case(const char *name, const char *text, struct error *error);

/* Finds UTF-8 text as it stands, in either case of any alphabet. */
struct pattern *pattern_of_words(const char *name, const char *text, struct error *error);

void pattern_destroy(struct pattern *pattern);

/* Renews the allowance of work. Accepts NULL. */
void pattern_begin_host(struct pattern *pattern);

/* Returns 1 or 0, or -1 if that was too much work. A NULL pattern matches everything. */
int pattern_match(struct pattern *pattern, const char *text, struct error *error);

/* The offsets of what pattern_match has just found. */
void pattern_last_match(const struct pattern *pattern, size_t *start, size_t *end);
