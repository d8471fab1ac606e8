/* vagus flush: has gmetad bring its RRD files up to date. */
#include <math.h>

#include "command/command.h"
#include "ganglia/stream/stream.h"
#include "monitor/monitor.h"

extern const struct command command_flush;

static const struct option options[] = {MONITOR_OPTIONS, {0}};

static int run(int argc, char **argv)
{
    struct monitor monitor = {0};
    struct error error;

    for (int option; (option = command_next_option(&command_flush, argc, argv, "", options)) != -1;)
        monitor_take_option(&monitor, option, optarg);
    if (optind < argc)
        return command_misused(&command_flush, "unexpected argument \"%s\"", argv[optind]);
    if (monitor_connect(&monitor, &error) < 0)
        return command_failed(&error);
    connection_begin(&monitor.connection, STREAM_FLUSH);
    connection_end(&monitor.connection);

    int result = monitor_await(&monitor, INFINITY, &error);
    connection_close(&monitor.connection);
    if (result == 0)
        return EXIT_DONE;
    error_prefix(&error, "the RRDs are not up to date: ");
    return command_failed(&error);
}

const struct command command_flush = {
    .name = "flush",
    .topic = TOPIC_MONITORING,
    .summary = "bring the RRD files up to date, for a backup or another reader",
    .help = "Usage: vagus flush [OPTION...]\n"
            "Returns once every sample that gmetad has taken is in its RRD file, and on disk.\n"
            "\n" MONITOR_OPTIONS_HELP,
    .run = run,
};
