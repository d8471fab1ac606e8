/* The syntax of gmetad.conf: one directive a line, in words.
 *
 * A word may be in single or double quotes. A backslash takes the next byte as it is, or joins two
 * lines. A '#' at the start of a word begins a comment. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct statement {
    const char *file;
    unsigned line;
    char **words; /* the directive, then its arguments */
    size_t count;
};

/* `statement` is valid during the call. The reader adds the file and line to a failure's message.
 */
typedef int statement_visitor(void *context, const struct statement *statement,
                              struct error *error);

/* Visits the statements of a file, and of those that its Include lines name. */
int syntax_read(const char *path, statement_visitor *visit, void *context, struct error *error);
