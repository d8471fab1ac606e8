/* --colsep: one line, several arguments. */
#pragma once

#include <regex.h>

#include "error/error.h"
#include "pack/pack.h"

/* An extended regular expression, in which \t is a tab. Free it with regfree. */
int columns_compile(regex_t *separator, const char *pattern, struct error *error);

/* Adds the columns, without the blanks around them, to a string_list. */
void columns_split(const regex_t *separator, const char *line, struct pack *arguments);
