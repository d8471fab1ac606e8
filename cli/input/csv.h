/* --csv: a cell in double quotes may hold separators, line ends and doubled quotes. A quote further
 * into a cell is data, as in `5" disk`. */
#pragma once

#include "base/pack.h"

/* The CR or LF that ends the row, or NULL if there is none before `end`. `open` then tells whether
 * a quote is still to be closed. Each of the `separators` starts a cell. */
const char *csv_find_row_end(const char *row, const char *end, const char *separators, bool *open);

/* Adds the cells, without their quotes and the blanks outside those, to a string_list. */
void csv_split(const char *row, char separator, struct pack *cells);
