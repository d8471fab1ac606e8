/* vagus release: lets held jobs start tasks again. */
#include "listing/ask.h"

extern const struct command command_release;

static const struct option options[] = {ASK_DIR_OPTION, {0}};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_release};

    ask_next_option(&ask, argc, argv, "", options);
    if (optind == argc)
        return command_misused(&command_release, "name a job");
    return ask_about_each(&ask, json_pack("{s:s}", "op", "release"), argc, argv, false, NULL);
}

const struct command command_release = {
    .name = "release",
    .topic = TOPIC_JOBS,
    .summary = "let held jobs start tasks again",
    .help = "Usage: vagus release [OPTION...] JOB...\n"
            "Lifts the hold of `vagus hold` or --hold. The jobs have kept their places in line.\n"
            "\n" ASK_DIR_HELP,
    .run = run,
};
