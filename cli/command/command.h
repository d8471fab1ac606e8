/* A subcommand of `vagus`. commands/NAME.c defines `const struct command command_NAME`. */
#pragma once

#include <getopt.h>

#include "base/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_TASK_FAILED = 1,
    EXIT_CANNOT_RUN = 2, /* a wrong call, or no way to run */
};

/* The headings of `vagus --help`. */
enum command_topic { TOPIC_CLUSTER, TOPIC_RUNNING, TOPIC_JOBS, TOPIC_MONITORING };

struct command {
    const char *name;
    enum command_topic topic;
    const char *summary; /* one line of `vagus --help` */
    const char *help;    /* "Usage: ..." and the options */
    /* argv[0] is the command's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

/* getopt_long that also knows -h, --help and --list-options, which prints a line --NAME:DESCRIPTION
 * for each of `options`, for shell completion. For those three, and for an unknown or incomplete
 * option, it prints the answer or the error and exits. Returns -1 after the last option. If
 * `letters` starts with '+', the options end at the first word that is not one. */
int command_next_option(const struct command *command, int argc, char **argv, const char *letters,
                        const struct option *options);

/* For the '?' or ':' that getopt_long has just returned. Returns -1. */
int command_explain_bad_option(int found, char **argv, struct error *error);

/* Prints the message and where to find help. Returns EXIT_CANNOT_RUN. */
int command_misused(const struct command *command, const char *format, ...) PRINTF_LIKE(2);

/* Prints the message. Returns EXIT_CANNOT_RUN. */
int command_failed(const struct error *error);
