/* vagus wait: returns when jobs have ended, and tells how. */
#include "base/clock.h"
#include "base/parse.h"
#include "follow/follow.h"

extern const struct command command_wait;

enum { OPTION_TIMEOUT = 512 };

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {0},
};

/* Returns whether to go on to the next job. `worst` keeps the gravest ending so far. */
static bool await(struct ask *ask, struct target target, const struct follow_options *follow,
                  struct follow_ending *worst)
{
    struct follow_ending ending = follow_attach(ask, target, follow);

    if (ending.signal || ending.status > worst->status)
        *worst = ending;
    return !ending.signal && ending.status != EXIT_TIMED_OUT;
}

static struct follow_ending await_own_jobs(struct ask *ask, const struct follow_options *follow)
{
    json_t *jobs = ask_jobs(ask, ask_own_name(), false, ASK_MOST_JOBS);
    struct follow_ending worst = {.status = jobs ? EXIT_DONE : EXIT_CANNOT_RUN};

    for (size_t left = json_array_size(jobs); left > 0; left--)
        if (!await(ask, ask_listed_job(jobs, left - 1), follow, &worst))
            break;
    json_decref(jobs);
    return worst;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_wait};
    struct follow_options follow = FOLLOW_WAITING;
    struct follow_ending worst = {.status = EXIT_DONE};
    struct error error;
    double seconds;

    while (ask_next_option(&ask, argc, argv, "", options) == OPTION_TIMEOUT) {
        if (parse_duration(optarg, &seconds, &error) < 0)
            return command_misused(&command_wait, "--timeout: %s", error.text);
        follow.deadline = seconds > 0 ? clock_monotonic() + seconds : 0;
    }
    ask_check_targets(&ask, argc, argv, false);
    if (optind == argc)
        return follow_exit(await_own_jobs(&ask, &follow));
    for (int i = optind; i < argc; i++)
        if (!await(&ask, ask_target(&ask, argv[i], false), &follow, &worst))
            break;
    return follow_exit(worst);
}

const struct command command_wait = {
    .name = "wait",
    .topic = TOPIC_JOBS,
    .summary = "wait until jobs have ended",
    .help =
        "Usage: vagus wait [OPTION...] [JOB...]\n"
        "Waits for the jobs, or for all yours that have not ended. Ctrl-C leaves them going.\n"
        "\n"
        "  --timeout TIME        stop waiting after this long\n" ASK_DIR_HELP
        "\nExit status: 0 all done, 1 some job failed or was cancelled, 2 a wrong call or a job\n"
        "that cannot run, 124 the time is up.\n",
    .run = run,
};
