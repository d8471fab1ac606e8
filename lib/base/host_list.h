/* Names of nodes as people type them: "n[01-16,20],login gpu*". */
#pragma once

#include "base/string_list.h"

enum { HOST_LIST_MOST_NAMES = 65536, HOST_LIST_LONGEST_NAME = 255 };

/* Adds the names to a string list, with their ranges written out. Commas and blanks separate them.
 * A pattern, which has `*` or `?`, stays one. Fails if the text is malformed or names nothing. */
int host_list_expand(const char *text, struct pack *names, struct error *error);

bool host_is_pattern(const char *name);

/* `name` may be a pattern, as may those in `names`. */
bool host_matches(const char *name, const char *host);
bool host_list_has(struct string_list names, const char *host);
