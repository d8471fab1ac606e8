/* --header: the first line of each list names its columns, and the command may use those names. */
#pragma once

#include "control/template/template.h"

/* What spreadsheets put between cells, the most usual first. */
#define HEADING_SEPARATORS ",;\t"

/* Of those separators, the one that gives a CSV heading the most of the names that the command
 * uses. */
char heading_find_separator(const char *heading, const char *command);

/* Replaces the columns' names in the command with their numbers. A word in braces that names no
 * column is an error if it leaves the command without any placeholder, and otherwise gets a
 * warning. */
int heading_apply(struct string_list names, const char *command, struct template_naming *naming,
                  struct error *error);
