/* The words of a metric line. Each function cuts up the line, and moves `*next` on. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define WORD_BLANKS " \t\r"

/* Reads up to the first blank or character of `ends` that is not in double quotes, and stores that
 * character in `*ended_by`. In quotes, \n is a line break and a backslash guards any other
 * character. Returns the word without its quotes, or NULL for a quote that is not closed. */
char *word_take(char **next, const char *ends, char *ended_by, struct error *error);

/* Skips blanks. Returns whether more than a # comment follows. */
bool word_follows(char **next);
