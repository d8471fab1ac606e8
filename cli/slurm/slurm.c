#include "slurm/slurm.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "command/command.h"

const struct slurm_command *slurm_find_command(const char *name)
{
    static const struct slurm_command *const all[] = {&slurm_sacct, &slurm_sbatch, &slurm_scancel,
                                                      &slurm_sinfo, &slurm_squeue, &slurm_srun,
                                                      NULL};
    const struct slurm_command *const *command = all;

    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

int slurm_print_help(const struct slurm_command *command)
{
    printf("%s\nThis is Vagus's %s, which refuses the options that are not listed.\n",
           command->usage, command->name);
    return EXIT_SUCCESS;
}

/* Tools read the first two numbers, to know which options there are. */
int slurm_print_version(void)
{
    puts("slurm 22.05.0 (Vagus " VAGUS_VERSION ")");
    return EXIT_SUCCESS;
}

int slurm_fail(const char *format, ...)
{
    struct error message;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    log_error("%s", message.text);
    return EXIT_FAILURE;
}

int slurm_next_option(const struct slurm_command *command, int argc, char **argv,
                      const char *letters, const struct option *options)
{
    char specification[64];
    struct error error;
    int option;

    snprintf(specification, sizeof specification, ":VM:%s", letters);
    while ((option = getopt_long(argc, argv, specification, options, NULL)) == 'M')
        ; /* there is one cluster, by whatever name */
    if (option == SLURM_HELP)
        exit(slurm_print_help(command));
    if (option == 'V')
        exit(slurm_print_version());
    if (option != '?' && option != ':')
        return option;
    command_explain_bad_option(option, argv, &error);
    exit(slurm_fail("%s; see `%s --help`", error.text, command->name));
}

void slurm_add_items(struct pack *list, const char *items)
{
    for (size_t length; *(items += strspn(items, ", ")); items += length) {
        length = strcspn(items, ",");
        pack_format(list, "%.*s", (int)length, items);
    }
}
