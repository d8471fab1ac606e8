/* vagus silence: quiets some alerts for a time. */
#include <math.h>

#include "base/clock.h"
#include "monitor/logbook.h"

extern const struct command command_silence;

static const struct option options[] = {
    LOGBOOK_OPTION(0, "for", LOGBOOK_DURATION),
    LOGBOOK_OPTION(1, "begin", LOGBOOK_COMING_TIME),
    LOGBOOK_OPTION(2, "hosts", LOGBOOK_TEXT),
    LOGBOOK_OPTION(3, "cluster", LOGBOOK_TEXT),
    LOGBOOK_OPTION(4, "metric", LOGBOOK_TEXT),
    LOGBOOK_OPTION(5, "reason", LOGBOOK_TEXT),
    LOGBOOK_OPTION(6, "end", LOGBOOK_NUMBER),
    LOGBOOK_OPTION(7, "json", LOGBOOK_FLAG),
    MONITOR_OPTIONS,
    {0},
};

static const struct column columns[] = {
    {"ID", cell_number, "id", COLUMN_RIGHT},
    {"ALERT", cell_text, "name", COLUMN_OPTIONAL},
    {"CLUSTER", cell_text, "cluster", COLUMN_OPTIONAL},
    {"HOSTS", cell_text, "hosts", COLUMN_OPTIONAL},
    {"METRIC", cell_text, "metric", COLUMN_OPTIONAL},
    {"FROM", cell_time, "start", 0},
    {"UNTIL", cell_time, "end", 0},
    {"USER", cell_text, "user", 0},
    {"REASON", cell_text, "text", COLUMN_OPTIONAL},
    {0},
};

static int add(struct monitor *monitor, json_t *fields, const char *alert)
{
    double start = fmax(clock_wall(), json_get_number(fields, "begin"));
    double seconds = json_get_number(fields, "for");

    if (!(seconds > 0))
        return command_misused(&command_silence, "say for how long, as in --for 2h");
    if (!*alert && !json_object_get(fields, "hosts") && !json_object_get(fields, "cluster") &&
        !json_object_get(fields, "metric"))
        return command_misused(&command_silence, "name an alert or some hosts; '*' is every alert");
    json_object_set_new(fields, "name", json_of_text(alert));
    json_object_set(fields, "text", json_object_get(fields, "reason"));
    json_object_set_new(fields, "start", json_real(start));
    json_object_set_new(fields, "end", json_real(start + seconds));
    return logbook_add(monitor, fields, "silence");
}

static int run(int argc, char **argv)
{
    struct monitor monitor = {0};
    json_t *fields = logbook_read_options(&command_silence, argc, argv, options, &monitor);
    int status;

    if (!fields)
        return EXIT_CANNOT_RUN;

    size_t choices = json_object_size(fields) - (json_object_get(fields, "json") != NULL) +
                     (size_t)(argc - optind);
    if (argc - optind > 1 || (json_object_get(fields, "end") && choices > 1)) {
        status = command_misused(&command_silence, "give one alert or pattern, or --end alone");
    } else if (json_object_get(fields, "end")) {
        status = logbook_withdraw(&monitor, fields, "silence", "end");
    } else if (choices > 0) {
        status = add(&monitor, fields, optind < argc ? argv[optind] : "");
    } else {
        json_object_set_new(fields, "since", json_real(clock_wall()));
        status = logbook_list(&monitor, fields, "silence", columns);
    }
    json_decref(fields);
    return status;
}

const struct command command_silence = {
    .name = "silence",
    .topic = TOPIC_MONITORING,
    .summary = "quiet some alerts for a time",
    .help =
        "Usage: vagus silence [ALERT] --for TIME [OPTION...]\n"
        "Has gmetad tell nobody of the alerts that fit all that is given, and prints the\n"
        "silence's id. They are still listed, and still drain. One that outlasts the silence is\n"
        "told then. ALERT may be a pattern. With no arguments it lists the silences.\n"
        "\n"
        "  --for TIME         for how long: 30m, 2h, 1d\n"
        "  --begin TIME       from when, if not now: 16:00, tomorrow\n"
        "  --hosts LIST       only on these hosts: n[01-16],gpu*\n"
        "  --cluster NAME     only in this cluster\n"
        "  --metric PATTERN   only for these metrics\n"
        "  --reason TEXT      what the list says of it\n"
        "  --end ID           end that silence now\n"
        "  --json             list them as JSON\n" MONITOR_OPTIONS_HELP,
    .run = run,
};
