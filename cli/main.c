/* vagus: finds the subcommand and runs it; or under one of Slurm's names, that command. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "command/command.h"
#include "slurm/slurm.h"

#define COMMAND(name) extern const struct command command_##name;
#include "commands.inc"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "commands.inc"
#undef COMMAND
    NULL,
};

static void print_overview(FILE *out)
{
    static const char *const headings[] = {
        [TOPIC_CLUSTER] = "The cluster",
        [TOPIC_RUNNING] = "Running work",
        [TOPIC_JOBS] = "Jobs",
        [TOPIC_MONITORING] = "Monitoring",
    };

    fputs("Usage: vagus COMMAND [OPTION...]\n", out);
    for (size_t topic = 0; topic < sizeof headings / sizeof *headings; topic++) {
        fprintf(out, "\n%s\n", headings[topic]);
        for (const struct command *const *command = commands; *command; command++)
            if ((*command)->topic == topic)
                fprintf(out, "  %-10s %s\n", (*command)->name, (*command)->summary);
    }
    fputs("\n`vagus COMMAND --help` lists a command's options.\n", out);
}

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_CANNOT_RUN;
    }

    const char *word = argv[1];
    bool wants_help =
        strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("vagus " VAGUS_VERSION);
        return EXIT_DONE;
    }
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return EXIT_DONE;
    }

    const char *name = wants_help ? argv[2] : word;
    const struct command *command = find_command(name);
    if (!command) {
        log_error("\"%s\" is not a command; see `vagus --help`", name);
        return EXIT_CANNOT_RUN;
    }
    if (wants_help) {
        fputs(command->help, stdout);
        return EXIT_DONE;
    }
    return command->run(argc - 1, argv + 1);
}

/* Opens /dev/null on any standard stream that is closed. Otherwise a socket could get that
 * descriptor, and be sent the tasks' output. Each is opened in the wrong direction, so that using
 * it still fails. */
static void hold_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    const struct slurm_command *slurm = argc > 0 ? slurm_find_command(basename(argv[0])) : NULL;

    hold_closed_streams();
    log_open(slurm ? slurm->name : "vagus");

    int status = slurm ? slurm->run(argc, argv) : run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_CANNOT_RUN;
    }
    return status;
}
