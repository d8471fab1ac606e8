/* vagus logs: what a job's tasks have written. */
#include "follow/follow.h"

extern const struct command command_logs;

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"follow", no_argument, NULL, 'f'},
    {"tag", no_argument, NULL, FOLLOW_TAG},
    {0},
};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_logs};
    struct follow_options follow = {.role = FOLLOW_ONLOOKER,
                                    .watch_flags = WATCH_SO_FAR,
                                    .bar = BAR_NEVER,
                                    .ignores_outcome = true};

    for (int option; (option = ask_next_option(&ask, argc, argv, "f", options)) >= 0;) {
        if (option == 'f')
            follow.watch_flags &= ~(uint32_t)WATCH_SO_FAR;
        else
            follow_read_option(&follow, option, optarg);
    }
    return follow_exit(follow_attach(&ask, ask_target_or_newest(&ask, argc, argv, true), &follow));
}

const struct command command_logs = {
    .name = "logs",
    .topic = TOPIC_JOBS,
    .summary = "print a job's output",
    .help = "Usage: vagus logs [OPTION...] [JOB[.TASK]]\n"
            "Prints what the job's tasks have written so far, errors on standard error. Without\n"
            "JOB it takes your newest. Ctrl-C leaves the job going.\n"
            "\n"
            "  -f, --follow          go on until the job has ended\n"
            "  --tag                 start each line with the task that wrote it\n" ASK_DIR_HELP,
    .run = run,
};
