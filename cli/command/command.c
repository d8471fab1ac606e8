#include "command/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

int command_next_option(const struct command *command, int argc, char **argv, const char *letters,
                        const struct option *options)
{
    bool in_order = letters[0] == '+';
    char specification[128];

    /* The colon silences getopt, and tells a missing value from an unknown option. */
    snprintf(specification, sizeof specification, "%s:%s", in_order ? "+" : "", letters + in_order);

    int option = getopt_long(argc, argv, specification, options, NULL);
    if (option != '?' && option != ':')
        return option;

    if (option == '?' && (optopt == 'h' || strcmp(argv[optind - 1], "--help") == 0)) {
        fputs(command->help, stdout);
        exit(EXIT_DONE);
    }

    struct error error;
    command_explain_bad_option(option, argv, &error);
    exit(command_misused(command, "%s", error.text));
}

int command_explain_bad_option(int found, char **argv, struct error *error)
{
    const char *word = argv[optind - 1];

    if (found == ':')
        return error_set(error, EINVAL, "%s needs a value", word);
    if (optopt != 0 && strncmp(word, "--", 2) != 0)
        return error_set(error, EINVAL, "unknown option -%c", optopt);
    return error_set(error, EINVAL, "unknown option %s", word);
}

int command_misused(const struct command *command, const char *format, ...)
{
    struct error message;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    log_error("%s; see `vagus %s --help`", message.text, command->name);
    return EXIT_CANNOT_RUN;
}

int command_failed(const struct error *error)
{
    log_error("%s", error->text);
    return EXIT_CANNOT_RUN;
}
