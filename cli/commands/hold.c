/* vagus hold: keeps jobs from starting tasks. */
#include "listing/ask.h"

extern const struct command command_hold;

static const struct option options[] = {ASK_DIR_OPTION, {0}};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_hold};

    ask_next_option(&ask, argc, argv, "", options);
    if (optind == argc)
        return command_misused(&command_hold, "name a job");
    return ask_about_each(&ask, json_pack("{s:s}", "op", "hold"), argc, argv, false, NULL);
}

const struct command command_hold = {
    .name = "hold",
    .topic = TOPIC_JOBS,
    .summary = "keep jobs from starting tasks",
    .help = "Usage: vagus hold [OPTION...] JOB...\n"
            "Starts no more tasks of the jobs until `vagus release`. Those that run go on.\n"
            "If an administrator holds another user's job, only an administrator can release it.\n"
            "\n" ASK_DIR_HELP,
    .run = run,
};
