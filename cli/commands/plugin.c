/* vagus plugin test: has gmond run a plugin once. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "command/command.h"

extern const struct command command_plugin;

enum { MODULE = 256, CONF, MOST_OWN_WORDS = 7 };

static const struct option options[] = {
    {"module", required_argument, NULL, MODULE}, {"conf", required_argument, NULL, CONF}, {0}};

static int run_gmond(const char *module, const char *conf, char **words, int count)
{
    const char **arguments = calloc(MOST_OWN_WORDS + count + 1, sizeof *arguments);
    char prefix[PATH_MAX], gmond[PATH_MAX];
    struct error error;
    size_t size = 0;

    if (!arguments) {
        error_no_memory(&error);
    } else if (folder_of_installation(prefix, &error) == 0 &&
               file_path(gmond, &error, "%s/bin/gmond", prefix) == 0) {
        arguments[size++] = gmond;
        arguments[size++] = "--test-plugin";
        if (module) {
            arguments[size++] = "--module";
            arguments[size++] = module;
        }
        if (conf) {
            arguments[size++] = "--conf";
            arguments[size++] = conf;
        }
        arguments[size++] = "--";
        memcpy(arguments + size, words, count * sizeof *words);
        execv(gmond, (char **)arguments);
        error_system(&error, "cannot run %s", gmond);
    }
    free(arguments);
    return command_failed(&error);
}

static int run(int argc, char **argv)
{
    const char *module = NULL, *conf = NULL;

    for (int option;
         (option = command_next_option(&command_plugin, argc, argv, "", options)) != -1;)
        *(option == MODULE ? &module : &conf) = optarg;
    if (argc - optind < 2 || strcmp(argv[optind], "test") != 0)
        return command_misused(&command_plugin, "it takes the word test and the path of a plugin");
    return run_gmond(module, conf, argv + optind + 1, argc - optind - 1);
}

const struct command command_plugin = {
    .name = "plugin",
    .topic = TOPIC_MONITORING,
    .summary = "run a plugin of gmond once, and show what it would send",
    .help =
        "Usage: vagus plugin test [--module NAME] [--conf FILE] PATH [KEY=VALUE...]\n"
        "Runs an executable or a C plugin once, with those parameters, and shows what gmond\n"
        "would send, or why not. It sends nothing. Exit status 1 means that something is amiss.\n"
        "\n"
        "  --module NAME  PATH is a C or Python module of Ganglia's, with that name\n"
        "  --conf FILE    take its parameters, rules and interpreter from this gmond.conf\n",
    .run = run,
};
