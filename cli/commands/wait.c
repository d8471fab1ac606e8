/* vagus wait: returns when jobs have ended, and tells how. */
#include "base/array.h"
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

static int list_named_jobs(struct ask *ask, int argc, char **argv, job_numbers *jobs)
{
    struct error error;

    for (int i = optind; i < argc; i++)
        if (array_push(jobs, ask_target(ask, argv[i], false).job) < 0 && error_no_memory(&error))
            return command_failed(&error);
    return EXIT_DONE;
}

/* All are listed before any is awaited: a job that fails meanwhile would be missing later. */
static int list_own_jobs(struct ask *ask, job_numbers *jobs)
{
    struct job_cursor cursor = {.user = user_own_name()};
    const char *inside = getenv("VAGUS_TICKET") ? getenv("VAGUS_JOB") : NULL;
    uint64_t own_job = inside ? strtoull(inside, NULL, 10) : 0; /* a task awaits only later ones */

    return ask_job_numbers(ask, cursor, own_job, jobs) < 0 ? EXIT_CANNOT_RUN : EXIT_DONE;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_wait};
    struct follow_options follow = FOLLOW_WAITING;
    job_numbers jobs = {0};
    struct error error;
    double seconds;

    while (ask_next_option(&ask, argc, argv, "", options) == OPTION_TIMEOUT) {
        if (parse_duration(optarg, &seconds, &error) < 0)
            return command_misused(&command_wait, "--timeout: %s", error.text);
        follow.deadline = seconds > 0 ? clock_monotonic() + seconds : 0;
    }

    struct follow_ending ending = {.status = optind < argc
                                                 ? list_named_jobs(&ask, argc, argv, &jobs)
                                                 : list_own_jobs(&ask, &jobs)};
    if (ending.status == EXIT_DONE)
        ending = follow_each(&ask, jobs.items, jobs.count, follow);
    array_release(&jobs);
    return follow_exit(ending);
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
