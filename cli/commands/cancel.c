/* vagus cancel: ends jobs, or single tasks. */
#include "base/json.h"
#include "listing/ask.h"

extern const struct command command_cancel;

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"all", no_argument, NULL, 'a'},
    {"user", required_argument, NULL, 'u'},
    {0},
};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_cancel};
    const char *user = NULL;
    bool all = false;

    for (int option; (option = ask_next_option(&ask, argc, argv, "au:", options)) >= 0;) {
        all |= option == 'a';
        if (option == 'u')
            user = optarg;
    }
    if (all == (optind < argc))
        return command_misused(&command_cancel, "name jobs, or give --all");
    if (user && (!all || !user[0]))
        return command_misused(&command_cancel, "--user takes a name, and goes with --all");
    if (all)
        return ask_order(&ask, json_pack("{s:s, s:b, s:o*}", "op", "cancel", "all", true, "user",
                                         user ? json_of_text(user) : NULL));
    return ask_about_each(&ask, json_pack("{s:s}", "op", "cancel"), argc, argv, true, NULL);
}

const struct command command_cancel = {
    .name = "cancel",
    .topic = TOPIC_JOBS,
    .summary = "end jobs or tasks",
    .help = "Usage: vagus cancel [OPTION...] JOB[.TASK]...\n"
            "Drops the tasks that wait, and ends those that run with all their processes.\n"
            "`vagus wait` returns when they are gone.\n"
            "\n"
            "  -a, --all             cancel all your own jobs\n"
            "  -u, --user USER       with --all, that user's (for an administrator)\n" ASK_DIR_HELP,
    .run = run,
};
