/* The dispatcher's answers as aligned text. What users typed is shown without control characters,
 * so that one user's job cannot drive another's terminal. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/json.h"

#include "base/error.h"

enum { CELL_SIZE = 1024, TABLE_MOST_COLUMNS = 16 };

/* Writes what `row` has under `key`. It may leave the cell empty. */
typedef void cell_writer(const json_t *row, const char *key, char cell[CELL_SIZE]);

cell_writer cell_text, cell_number, cell_size, cell_duration, cell_time, cell_task;
cell_writer cell_fraction; /* "0.50" */
cell_writer cell_share;    /* of slots: "2", "0.25" */
cell_writer cell_percent;

/* The separator is left out in an empty cell. What does not fit ends in "...". */
void cell_append(char cell[CELL_SIZE], const char *separator, const char *format, ...)
    PRINTF_LIKE(3);

enum column_flag {
    COLUMN_RIGHT = 1 << 0,
    COLUMN_OPTIONAL = 1 << 1, /* left out if all its cells are empty */
};

struct column {
    const char *heading;
    cell_writer *write;
    const char *key;
    unsigned flags;
};

/* `columns` ends with a zeroed one. At a terminal, the last column is cut to fit. */
void table_print(const struct column *columns, const json_t *rows);

/* A table that is too long to hold at once. Set the first member, and zero the rest. */
struct table {
    const struct column *columns;
    int widths[TABLE_MOST_COLUMNS];
    bool begun;
};

/* A column widens when a later part needs that. None is left out if `more` parts may follow. */
void table_print_part(struct table *table, const json_t *rows, bool more);

/* One object, a line for each column. */
void table_print_record(const struct column *columns, const json_t *row);

void table_print_line(const char *text);
