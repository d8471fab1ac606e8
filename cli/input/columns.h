/* --colsep and --trim: from one item of a list to a task's arguments. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/pack.h"

/* Start it zeroed: each item is then one argument, as it is. */
struct columns {
    bool has_pattern;
    regex_t pattern;
    char separator; /* if the pattern is just one byte */
    bool has_trim, trims_left, trims_right;
};

void columns_release(struct columns *columns);

/* An extended regular expression, in which \t is a tab. Unless columns_set_trim says otherwise,
 * the blanks around each column are dropped. */
int columns_set_pattern(struct columns *columns, const char *pattern, struct error *error);

/* "n", "l", "r", "lr" or "rl". */
int columns_set_trim(struct columns *columns, const char *sides, struct error *error);

/* Adds the item's columns to a string_list. */
void columns_split(const struct columns *columns, const char *item, struct pack *arguments);
