/* vagus logs: what a job's tasks have written. */
#include "follow/follow.h"

extern const struct command command_logs;

enum { OPTION_DELETE = 512 };

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"follow", no_argument, NULL, 'f'},
    {"tag", no_argument, NULL, FOLLOW_TAG},
    {"delete", no_argument, NULL, OPTION_DELETE},
    {0},
};

/* Deleting cannot be undone, so here the job must be named. */
static int delete_output(struct ask *ask, int argc, char **argv, bool with_other_options)
{
    if (with_other_options)
        return command_misused(&command_logs,
                               "--delete prints nothing, so it takes no --follow or --tag");
    if (optind == argc)
        return command_misused(&command_logs, "--delete: name the jobs whose output is to go");
    return ask_about_each(ask, json_pack("{s:s}", "op", "discard"), argc, argv, false, NULL);
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_logs};
    struct follow_options follow = {.role = FOLLOW_ONLOOKER,
                                    .watch_flags = WATCH_SO_FAR,
                                    .bar = BAR_NEVER,
                                    .ignores_outcome = true};
    bool deletes = false, prints = false;

    for (int option; (option = ask_next_option(&ask, argc, argv, "f", options)) >= 0;) {
        *(option == OPTION_DELETE ? &deletes : &prints) = true;
        if (option == 'f')
            follow.watch_flags &= ~(uint32_t)WATCH_SO_FAR;
        else
            follow_read_option(&follow, option, optarg);
    }
    if (deletes)
        return delete_output(&ask, argc, argv, prints);
    return follow_exit(follow_attach(&ask, ask_target_or_newest(&ask, argc, argv, true), &follow));
}

const struct command command_logs = {
    .name = "logs",
    .topic = TOPIC_JOBS,
    .summary = "print or delete a job's output",
    .help = "Usage: vagus logs [OPTION...] [JOB[.TASK]]\n"
            "   or: vagus logs --delete [OPTION...] JOB...\n"
            "Prints what the job's tasks have written so far, errors on standard error. Without\n"
            "JOB it takes your newest. Ctrl-C leaves the job going.\n"
            "\n"
            "  -f, --follow          go on until the job has ended\n"
            "  --tag                 start each line with the task that wrote it\n"
            "  --delete              delete the output of jobs that have ended\n" ASK_DIR_HELP,
    .run = run,
};
