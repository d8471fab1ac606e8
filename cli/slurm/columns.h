/* Slurm's two ways to choose columns. A row is an object of texts. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/array.h"
#include "base/pack.h"

/* A table of them ends with a zeroed one. */
struct field {
    const char *heading; /* in sacct also its name */
    const char *key;     /* in a row */
    int width;           /* in sacct; below 0 for one that is aligned left */
    char letter;         /* in squeue and sinfo */
    bool is_whole;       /* it is never cut to its width */
};

struct layout_column {
    const struct field *field; /* NULL for the text ahead of the first */
    int width;                 /* as above; 0 for what its text needs */
    const char *after;
    int after_length;
};

/* Start it zeroed. */
struct layout {
    ARRAY(struct layout_column) columns;
    bool marks_cuts;       /* with a + */
    const char *delimiter; /* if set, it stands between columns, and they have no widths */
    bool ends_with_delimiter;
};

/* "%.8i %9P|%N", which it borrows. */
int layout_add_format(struct layout *layout, const char *format, const struct field *fields,
                      struct error *error);

/* "JobID,State%20,NodeList%-10". A name may be cut short. */
int layout_add_names(struct layout *layout, const char *names, const struct field *fields,
                     struct error *error);

/* With a NULL row, the headings. */
void layout_print(const struct layout *layout, const json_t *row, FILE *out);
void layout_print_rule(const struct layout *layout, FILE *out);
