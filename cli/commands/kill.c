/* vagus kill: a signal for tasks, on whichever nodes they run. */
#include <ctype.h>

#include "base/log.h"
#include "base/parse.h"
#include "listing/ask.h"

extern const struct command command_kill;

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"signal", required_argument, NULL, 's'},
    {0},
};

static int check_reached(const char *word, const json_t *answer)
{
    if (json_get_number(answer, "signalled") > 0)
        return EXIT_DONE;
    log_error("nothing of %s runs now; `vagus cancel` drops what waits", word);
    return EXIT_TASK_FAILED;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_kill};
    const char *name = "TERM";

    /* As kill(1) has it: -9, -HUP. */
    if (argc > 1 && argv[1][0] == '-' &&
        (parse_signal(argv[1] + 1) || isdigit((unsigned char)argv[1][1]) ||
         isupper((unsigned char)argv[1][1]))) {
        name = argv[1] + 1;
        argc--;
        argv++;
    }
    while (ask_next_option(&ask, argc, argv, "s:", options) == 's')
        name = optarg;

    int number = parse_signal(name);
    if (number == 0)
        return command_misused(&command_kill, "\"%s\" is not a signal's name or number", name);
    if (optind == argc)
        return command_misused(&command_kill, "name a job or a task");
    return ask_about_each(&ask, json_pack("{s:s, s:i}", "op", "kill", "signal", number), argc, argv,
                          true, check_reached);
}

const struct command command_kill = {
    .name = "kill",
    .topic = TOPIC_JOBS,
    .summary = "send a signal to running tasks",
    .help = "Usage: vagus kill [-s SIGNAL | -SIGNAL] [OPTION...] JOB[.TASK]...\n"
            "Signals one task, or all the job's tasks that run now. A task that dies of it has\n"
            "failed, and the job goes on; `vagus cancel` ends a job.\n"
            "\n"
            "  -s, --signal SIGNAL   a name or a number (default: TERM)\n" ASK_DIR_HELP
            "\nExit status: 0 sent, 1 no such task runs, 2 a wrong call or not your job.\n",
    .run = run,
};
