/* From a job's command and a task's arguments to what the task runs.
 *
 * The placeholders are GNU parallel's: {} is the arguments, {.} without the extension, {/} without
 * the folder, {//} the folder, {/.} with neither, and {#} the task's number. {2}, {2.} and so on
 * take one argument, and {-1} the last. An argument is data wherever its placeholder stands. */
#pragma once

#include "control/job/spec.h"

enum { TEMPLATE_MAX_CODE = (128 << 10) - 1 }; /* what the kernel passes to `sh -c` */

/* Replaces `code` with the task's shell code, and a NUL that `size` does not count. The arguments
 * are appended to a command that has no placeholder or is JOB_LITERAL; with no command at all they
 * are the code. Fails with E2BIG, or with EINVAL for an argument that the shell would evaluate
 * however it is quoted, as in $(( {} )). */
int template_expand(const Pb__JobSpec *spec, struct string_list arguments, uint32_t number,
                    struct pack *code, struct error *error);

enum template_paths {
    PATHS_ONE,   /* several arguments have spaces between them */
    PATHS_EACH,  /* a placeholder for all the arguments gives a path for each */
    PATHS_GLOBS, /* the same, and glob(3) takes the arguments literally */
};

/* Adds paths to a string_list. Nothing is quoted, or appended. A task with no arguments has its
 * number for one. */
void template_expand_paths(const char *pattern, struct string_list arguments, uint32_t number,
                           enum template_paths form, struct pack *paths);

bool template_has_placeholder(const char *text);

/* How many arguments it takes to fill each numbered placeholder: 3 for {3} or {-3}. */
size_t template_arguments_used(const char *command);

/* Start it zeroed, and release `command`. */
struct template_naming {
    struct pack command;
    size_t named;   /* how many words in braces name a column */
    char stray[64]; /* the first word in braces that names no column, if there is one */
};

/* Writes {2} for each {NAME}, {2.} for {NAME.} and so on, where NAME is the second of `names`. */
int template_number_names(const char *command, struct string_list names,
                          struct template_naming *naming, struct error *error);

/* Refuses the placeholders of GNU parallel that we lack, which would silently stay as they are. */
int template_check(const char *command, struct error *error);

/* Appends `word` so that a shell reads it as that one word. */
void template_quote(struct pack *code, const char *word);

/* The shell for a job's tasks: VAGUS_SHELL, else a SHELL that is bash, zsh, ksh or dash, else
 * /bin/sh. Points into `environment`, or is static. */
const char *template_shell(struct string_list environment);

/* If the shell would only run one program with fixed words, replaces `words` with them (a
 * string_list) and returns true. Should that program fail to start, give the code to the shell
 * after all: it knows the message, the exit status, and scripts without a #! line. */
bool template_split(const char *code, struct string_list environment, struct pack *words);
