/* A plugin host's side of plugin/protocol.h. A host process has only one peer, so this module holds
 * the streams itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "plugin/protocol.h"

/* Call it before any foreign code is loaded. That code finds an empty standard input, and its
 * standard output leads to standard error. */
int reply_open(void);

/* The next request, without its line break, or NULL when it is time to exit. */
const char *reply_await_request(void);

/* A metric line: its name, any labels and their end, its value, any options, and the end.
 * NULL gives no option. */
void reply_name(const char *name);
void reply_label(const char *key, const char *value, bool is_first);
void reply_end_labels(void);
void reply_number(double number);
void reply_text(const char *text);
void reply_option(const char *prefix, const char *key, const char *value);
void reply_count_option(const char *key, unsigned count);
void reply_end_line(void);

/* Whole lines, as they are. */
void reply_raw(const char *lines, size_t size);

/* Writes a line that starts with a dot, and flushes. A closing line thus ends a round. */
void reply_line(const char *start, const char *text);
