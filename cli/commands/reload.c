/* vagus reload: has gmetad read its settings again. */
#include "command/command.h"
#include "monitor/monitor.h"

extern const struct command command_reload;

static const struct option options[] = {MONITOR_OPTIONS, {0}};

static int run(int argc, char **argv)
{
    struct monitor monitor = {0};

    for (int option;
         (option = command_next_option(&command_reload, argc, argv, "", options)) != -1;)
        monitor_take_option(&monitor, option, optarg);
    if (optind < argc)
        return command_misused(&command_reload, "unexpected argument \"%s\"", argv[optind]);

    json_t *answer = monitor_ask(&monitor, json_pack("{ss}", "op", "reload"));
    int status = answer ? EXIT_DONE : EXIT_CANNOT_RUN;
    json_decref(answer);
    return status;
}

const struct command command_reload = {
    .name = "reload",
    .topic = TOPIC_MONITORING,
    .summary = "have gmetad read its settings again",
    .help = "Usage: vagus reload [OPTION...]\n"
            "As SIGHUP to gmetad, but it says what is wrong if gmetad keeps its old settings.\n"
            "Under `vagus up` use this: SIGHUP to that command stops the cluster.\n"
            "\n" MONITOR_OPTIONS_HELP,
    .run = run,
};
