/* --array: the numbers of a job's tasks, as in 1-100, 0-90:10 or 1,4,7-9. A %N at the end limits
 * how many run at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct array {
    const char *rest; /* the ranges after the present one */
    uint64_t next, last, step;
    uint32_t most_running; /* or 0 */
};

/* Borrows `text`. The numbers must rise. */
int array_parse(const char *text, struct array *array, struct error *error);

bool array_next(struct array *array, uint32_t *number);
