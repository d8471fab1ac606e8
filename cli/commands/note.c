/* vagus note: marks a moment on the charts. */
#include <math.h>

#include "base/clock.h"
#include "monitor/logbook.h"

extern const struct command command_note;

static const struct option options[] = {
    LOGBOOK_OPTION(0, "at", LOGBOOK_PAST_TIME),
    LOGBOOK_OPTION(1, "for", LOGBOOK_DURATION),
    LOGBOOK_OPTION(2, "hosts", LOGBOOK_TEXT),
    LOGBOOK_OPTION(3, "cluster", LOGBOOK_TEXT),
    LOGBOOK_OPTION(4, "remove", LOGBOOK_NUMBER),
    LOGBOOK_OPTION(5, "json", LOGBOOK_FLAG),
    MONITOR_OPTIONS,
    {0},
};

static const struct column columns[] = {
    {"ID", cell_number, "id", COLUMN_RIGHT},
    {"TIME", cell_time, "start", 0},
    {"CLUSTER", cell_text, "cluster", COLUMN_OPTIONAL},
    {"HOSTS", cell_text, "hosts", COLUMN_OPTIONAL},
    {"USER", cell_text, "user", 0},
    {"NOTE", cell_text, "text", 0},
    {0},
};

static int add(struct monitor *monitor, json_t *fields, const char *text)
{
    double start = json_object_get(fields, "at") ? json_get_number(fields, "at") : clock_wall();

    json_object_set_new(fields, "text", json_of_text(text));
    json_object_set_new(fields, "start", json_real(start));
    json_object_set_new(fields, "end", json_real(start + fmax(0, json_get_number(fields, "for"))));
    return logbook_add(monitor, fields, "note");
}

static int run(int argc, char **argv)
{
    struct monitor monitor = {0};
    json_t *fields = logbook_read_options(&command_note, argc, argv, options, &monitor);
    int status;

    if (!fields)
        return EXIT_CANNOT_RUN;

    size_t choices = json_object_size(fields) - (json_object_get(fields, "json") != NULL) +
                     (size_t)(argc - optind);
    if (choices == 0)
        status = logbook_list(&monitor, fields, "note", columns);
    else if (choices == 1 && json_object_get(fields, "remove"))
        status = logbook_withdraw(&monitor, fields, "note", "remove");
    else if (argc - optind == 1 && *argv[optind] && !json_object_get(fields, "remove"))
        status = add(&monitor, fields, argv[optind]);
    else
        status = command_misused(&command_note, "give one text, in quotes, or --remove alone");
    json_decref(fields);
    return status;
}

const struct command command_note = {
    .name = "note",
    .topic = TOPIC_MONITORING,
    .summary = "mark a moment on the charts, such as an upgrade",
    .help = "Usage: vagus note [OPTION...] TEXT\n"
            "Keeps the note, and prints its id. With no arguments it lists the notes.\n"
            "\n"
            "  --at TIME          when it was, if not now: 2h, 09:30, 2026-03-01\n"
            "  --for TIME         how long it lasted\n"
            "  --hosts LIST       only on the charts of these hosts: n[01-16],gpu*\n"
            "  --cluster NAME     only in this cluster\n"
            "  --remove ID        remove that note\n"
            "  --json             list them as JSON\n" MONITOR_OPTIONS_HELP,
    .run = run,
};
