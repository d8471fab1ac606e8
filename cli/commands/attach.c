/* vagus attach: takes the place of a `vagus run` that is gone. */
#include "follow/follow.h"

extern const struct command command_attach;

static const struct option options[] = {ASK_DIR_OPTION, FOLLOW_OPTIONS, {0}};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_attach};
    struct follow_options follow = {.role = FOLLOW_OWNER};

    for (int option; (option = ask_next_option(&ask, argc, argv, FOLLOW_LETTERS, options)) >= 0;)
        follow_read_option(&follow, option, optarg);
    return follow_exit(follow_attach(&ask, ask_target_or_newest(&ask, argc, argv, false), &follow));
}

const struct command command_attach = {
    .name = "attach",
    .topic = TOPIC_JOBS,
    .summary = "pick up a job after a hang-up",
    .help = "Usage: vagus attach [OPTION...] [JOB]\n"
            "Prints the job's output from its start, and carries on as `vagus run` does: Ctrl-C\n"
            "cancels the job, and the exit status is the job's. Without JOB it takes your newest.\n"
            "\n" FOLLOW_HELP ASK_DIR_HELP,
    .run = run,
};
