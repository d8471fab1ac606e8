/* A batch job's script, which is copied when the job is submitted. */
#pragma once

#include "request/options.h"

/* Whether the first word of a command names a script: a text file that starts with #!, or that has
 * a dot or a slash in its name. A file called "sort" does not hide the program. */
bool script_is_named(const char *word);

/* Whether it looks like a script's name, but is neither a file here nor a program on PATH. */
bool script_is_missing(const char *word);

/* Makes the file the job's script. NULL is standard input. */
int script_load(struct job_request *request, const char *path, struct error *error);

/* Adds to a string_list the words of the #VAGUS lines among the script's first comments. */
int script_read_directives(const char *script, struct pack *words, struct error *error);
