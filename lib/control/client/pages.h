/* The listing of jobs, page by page, newest first. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* Start it zeroed but for the filters. */
struct job_cursor {
    const char *user, *state, *name; /* NULL is any */
    bool ended_too;
    double since;     /* jobs that had ended by then may be left out */
    long long before; /* only lower numbers, unless it is 0; it moves on with each page */

    bool at_end;
    double waiting, running; /* all such jobs, of `user` if there is one */
};

/* An array of at most `most` jobs, which is empty only at the end. */
json_t *client_next_jobs(const char *socket, struct job_cursor *cursor, long long most,
                         struct error *error);
