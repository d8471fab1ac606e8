/* vagus forget: has gmetad drop hosts that are gone for good. */
#include "command/command.h"
#include "ganglia/stream/stream.h"
#include "monitor/monitor.h"

extern const struct command command_forget;

enum { OPTION_CLUSTER = MONITOR_OPTION_END };

static const struct option options[] = {
    MONITOR_OPTIONS, {"cluster", required_argument, NULL, OPTION_CLUSTER}, {0}};

static int forget(struct monitor *monitor, const char *host, const char *cluster)
{
    struct pack *body = connection_begin(&monitor->connection, STREAM_FORGET);
    struct error error;

    pack_string(body, host);
    pack_string(body, cluster);
    connection_end(&monitor->connection);
    if (monitor_await(monitor, connection_timeout(), &error) == 0)
        return EXIT_DONE;
    error_prefix(&error, "%s: ", host);
    return command_failed(&error);
}

static int run(int argc, char **argv)
{
    struct monitor monitor = {0};
    const char *cluster = "";
    struct error error;
    int status = EXIT_DONE;

    for (int option;
         (option = command_next_option(&command_forget, argc, argv, "", options)) != -1;)
        if (option == OPTION_CLUSTER)
            cluster = optarg;
        else
            monitor_take_option(&monitor, option, optarg);
    if (optind == argc)
        return command_misused(&command_forget, "name a host");
    if (monitor_connect(&monitor, &error) < 0)
        return command_failed(&error);
    for (int i = optind; i < argc; i++)
        if (forget(&monitor, argv[i], cluster) != EXIT_DONE)
            status = EXIT_CANNOT_RUN;
    connection_close(&monitor.connection);
    return status;
}

const struct command command_forget = {
    .name = "forget",
    .topic = TOPIC_MONITORING,
    .summary = "retire hosts, so that they no longer show as down",
    .help = "Usage: vagus forget [OPTION...] HOST...\n"
            "Has gmetad drop the hosts, with their metrics and alerts. Their RRD files stay. One\n"
            "that still sends, or that a polled gmond still lists, comes back.\n"
            "\n"
            "  --cluster NAME     whose host it is, if several clusters have one of that name\n"
            "" MONITOR_OPTIONS_HELP,
    .run = run,
};
