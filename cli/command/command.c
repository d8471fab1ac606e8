#include "command/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

/* Finds the line of `help` that introduces the option, and returns the text after its first gap of
 * two spaces. Returns "" if there is none. */
static const char *describe_option(const char *help, const char *name)
{
    size_t length = strlen(name);

    for (const char *line = help; (line = strstr(line, "\n  -")); line++) {
        const char *flag = strstr(line, "--"), *gap = strstr(line + 3, "  ");

        if (flag && gap && flag < gap && gap < strchrnul(line + 1, '\n') &&
            strncmp(flag + 2, name, length) == 0 && strchr(" [,", flag[2 + length]))
            return gap + strspn(gap, " ");
    }
    return "";
}

static void list_options(const struct command *command, const struct option *options)
{
    for (const struct option *option = options; option->name; option++) {
        const char *text = describe_option(command->help, option->name);

        printf("--%s:%.*s\n", option->name, (int)strcspn(text, "\n"), text);
    }
}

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
    if (option == '?' && strcmp(argv[optind - 1], "--list-options") == 0) {
        list_options(command, options);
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
