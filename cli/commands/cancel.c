/* vagus cancel: ends jobs, or single tasks. */
#include "listing/ask.h"

extern const struct command command_cancel;

static const struct option options[] = {ASK_DIR_OPTION, {"all", no_argument, NULL, 'a'}, {0}};

/* Newest first, so that no waiting job starts in the slots of one just cancelled. */
static int cancel_own_jobs(struct ask *ask)
{
    json_t *jobs = ask_jobs(ask, ask_own_name(), false, ASK_MOST_JOBS);
    int status = jobs ? EXIT_DONE : EXIT_CANNOT_RUN;

    for (size_t i = 0; i < json_array_size(jobs); i++)
        status |= ask_order(ask, ask_about("cancel", ask_listed_job(jobs, i)));
    json_decref(jobs);
    return status;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_cancel};
    int status = EXIT_DONE;
    bool all = false;

    while (ask_next_option(&ask, argc, argv, "a", options) == 'a')
        all = true;
    if (all == (optind < argc))
        return command_misused(&command_cancel, "name jobs, or give --all");
    if (all)
        return cancel_own_jobs(&ask);
    ask_check_targets(&ask, argc, argv, true);
    for (int i = optind; i < argc; i++)
        status |= ask_order(&ask, ask_about("cancel", ask_target(&ask, argv[i], true)));
    return status;
}

const struct command command_cancel = {
    .name = "cancel",
    .topic = TOPIC_JOBS,
    .summary = "end jobs or tasks",
    .help = "Usage: vagus cancel [OPTION...] JOB[.TASK]...\n"
            "Drops the tasks that wait, and ends those that run with all their processes.\n"
            "`vagus wait` returns when they are gone.\n"
            "\n"
            "  -a, --all             cancel all your own jobs\n" ASK_DIR_HELP,
    .run = run,
};
