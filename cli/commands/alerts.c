/* vagus alerts: what fires, what has fired, and the rules. */
#include <math.h>
#include <stdio.h>

#include "monitor/logbook.h"

extern const struct command command_alerts;

static const struct option options[] = {
    LOGBOOK_OPTION(0, "history", LOGBOOK_FLAG),
    LOGBOOK_OPTION(1, "since", LOGBOOK_PAST_TIME),
    LOGBOOK_OPTION(2, "rules", LOGBOOK_FLAG),
    LOGBOOK_OPTION(3, "host", LOGBOOK_TEXT),
    LOGBOOK_OPTION(4, "cluster", LOGBOOK_TEXT),
    LOGBOOK_OPTION(5, "json", LOGBOOK_FLAG),
    MONITOR_OPTIONS,
    {0},
};

static void cell_value(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    if (!isnan(json_get_number(row, key)))
        snprintf(cell, CELL_SIZE, "%.10g", json_get_number(row, key));
}

static void cell_state(const json_t *alert, UNUSED const char *key, char cell[CELL_SIZE])
{
    double silence = json_get_number(alert, "silence");

    if (isnan(silence))
        cell_append(cell, "", "firing");
    else
        cell_append(cell, "", "silenced by %.0f", silence);
}

static void cell_end(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    if (isnan(json_get_number(row, key)))
        cell_append(cell, "", "firing");
    else
        cell_time(row, key, cell);
}

static void cell_remarks(const json_t *rule, UNUSED const char *key, char cell[CELL_SIZE])
{
    if (json_is_true(json_object_get(rule, "default")))
        cell_append(cell, ", ", "default");
    if (json_is_true(json_object_get(rule, "drains")))
        cell_append(cell, ", ", "drains");
    if (!json_is_true(json_object_get(rule, "matches")))
        cell_append(cell, ", ", "matches nothing");
}

static const struct column firing_columns[] = {
    {"ALERT", cell_text, "name", 0},
    {"CLUSTER", cell_text, "cluster", 0},
    {"HOST", cell_text, "host", 0},
    {"METRIC", cell_text, "metric", COLUMN_OPTIONAL},
    {"VALUE", cell_value, "value", COLUMN_OPTIONAL | COLUMN_RIGHT},
    {"SINCE", cell_time, "since", 0},
    {"STATE", cell_state, "", 0},
    {0},
};

static const struct column history_columns[] = {
    {"ALERT", cell_text, "name", 0},
    {"CLUSTER", cell_text, "cluster", 0},
    {"HOST", cell_text, "hosts", 0},
    {"METRIC", cell_text, "metric", COLUMN_OPTIONAL},
    {"FIRED AT", cell_value, "value", COLUMN_OPTIONAL | COLUMN_RIGHT},
    {"FROM", cell_time, "start", 0},
    {"UNTIL", cell_end, "end", 0},
    {0},
};

static const struct column rule_columns[] = {
    {"ALERT", cell_text, "name", 0},
    {"FIRING", cell_number, "firing", COLUMN_RIGHT},
    {"REMARKS", cell_remarks, "", COLUMN_OPTIONAL},
    {"CONDITION", cell_text, "condition", 0},
    {0},
};

static int run(int argc, char **argv)
{
    struct monitor monitor = {0};
    json_t *fields = logbook_read_options(&command_alerts, argc, argv, options, &monitor);
    int status;

    if (!fields)
        return EXIT_CANNOT_RUN;
    if (optind < argc)
        status = command_misused(&command_alerts, "unexpected argument \"%s\"", argv[optind]);
    else if (json_object_get(fields, "rules"))
        status = logbook_print(logbook_ask(&monitor, fields, "rules", ""), "rules", fields,
                               rule_columns);
    else if (json_object_get(fields, "history") || json_object_get(fields, "since"))
        status = logbook_list(&monitor, fields, "alert", history_columns);
    else
        status = logbook_print(logbook_ask(&monitor, fields, "alerts", ""), "alerts", fields,
                               firing_columns);
    json_decref(fields);
    return status;
}

const struct command command_alerts = {
    .name = "alerts",
    .topic = TOPIC_MONITORING,
    .summary = "list the alerts that fire, their history, or the rules",
    .help = "Usage: vagus alerts [OPTION...]\n"
            "Lists the alerts that are firing, the oldest first.\n"
            "\n"
            "  --history          list those that have ended too, the newest first\n"
            "  --since TIME       the same from then on: 2d, yesterday, 2026-03-01\n"
            "  --rules            list the rules, and say which match nothing\n"
            "  --host NAME        only those of this host\n"
            "  --cluster NAME     only those of this cluster\n"
            "  --json             print JSON\n" MONITOR_OPTIONS_HELP,
    .run = run,
};
