/* Runs a program to its end, and keeps what it printed. This blocks. */
#pragma once

#include "base/error.h"
#include "base/string_list.h"

/* Set the first part, and zero the rest. */
struct subprocess {
    struct string_list words;       /* the program is looked up on our own PATH */
    struct string_list environment; /* with none, ours */
    const char *folder;             /* or NULL */
    const char *input;              /* or NULL */
    double seconds;                 /* after which it is killed; or 0 */
    size_t largest_output;          /* bytes; 0 for 16 MiB */

    struct pack output, errors; /* each followed by a NUL */
};

/* Returns its status, as from wait(2). Fails if it cannot start, and with ETIMEDOUT. */
int subprocess_run(struct subprocess *subprocess, struct error *error);

/* The same, but any status other than 0 fails too, with the last lines that it printed. */
int subprocess_succeed(struct subprocess *subprocess, struct error *error);
void subprocess_release(struct subprocess *subprocess);
