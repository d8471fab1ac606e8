/* vagus usage: what was used in a period, by user, name or node. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "control/client/usage.h"
#include "listing/ask.h"
#include "listing/text.h"

extern const struct command command_usage;

enum {
    OPTION_BY = 512,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_NAME,
    OPTION_NODE,
    OPTION_MINE,
    OPTION_CSV
};

/* Those up to --node come first and in that order. Their names are also their keys in the query. */
static const struct option options[] = {
    {"by", required_argument, NULL, OPTION_BY},
    {"since", required_argument, NULL, OPTION_SINCE},
    {"until", required_argument, NULL, OPTION_UNTIL},
    {"name", required_argument, NULL, OPTION_NAME},
    {"node", required_argument, NULL, OPTION_NODE},
    {"user", required_argument, NULL, 'u'},
    {"mine", no_argument, NULL, OPTION_MINE},
    {"csv", no_argument, NULL, OPTION_CSV},
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {0},
};

static const struct column columns[] = {
    {"USER", cell_text, "user", COLUMN_OPTIONAL},
    {"NAME", cell_text, "name", COLUMN_OPTIONAL},
    {"NODE", cell_text, "node", COLUMN_OPTIONAL},
    {"JOBS", cell_number, "jobs", COLUMN_RIGHT},
    {"ATTEMPTS", cell_number, "attempts", COLUMN_RIGHT},
    {"FAILED", cell_number, "failed", COLUMN_RIGHT},
    {"SLOT-TIME", cell_duration, "slot_seconds", COLUMN_RIGHT},
    {"CPU-TIME", cell_duration, "cpu_seconds", COLUMN_RIGHT},
    {"EFFICIENCY", cell_percent, "efficiency", COLUMN_RIGHT},
    {"WAIT", cell_duration, "wait_seconds", COLUMN_RIGHT},
    {"MEMORY", cell_size, "peak_memory", COLUMN_RIGHT},
    {"GPU-TIME", cell_duration, "gpu_seconds", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"GPU-USE", cell_percent, "gpu_efficiency", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"GPU-MEMORY", cell_size, "peak_gpu_memory", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"READ", cell_size, "read_bytes", COLUMN_RIGHT},
    {"WRITTEN", cell_size, "written_bytes", COLUMN_RIGHT},
    {0},
};

static void print_table(const json_t *report)
{
    json_t *rows = json_object_get(report, "rows"), *total = json_object_get(report, "total");
    const char *first_key = json_string_value(json_array_get(json_object_get(report, "by"), 0));

    if (json_array_size(rows) > 1) {
        json_object_set_new(total, first_key, json_string("(total)"));
        json_array_append(rows, total);
    }
    table_print(columns, rows);
    fflush(stdout);
    if (json_get_number(total, "unmeasured") > 0)
        log_info("%.0f of %.0f attempts were not measured, or not yet; their slot time counts",
                 json_get_number(total, "unmeasured"), json_get_number(total, "attempts"));
}

static int print_csv(const json_t *report)
{
    struct pack text = {0};
    struct error error;
    int status = EXIT_DONE;

    usage_write_csv(report, &text);
    pack_u8(&text, '\0');
    if (text.failed) {
        error_no_memory(&error);
        status = command_failed(&error);
    } else if (isatty(STDOUT_FILENO)) {
        /* Without the control characters that another user's names may have. */
        for (char *rest = (char *)text.data; *rest;)
            table_print_line(strsep(&rest, "\n"));
    } else {
        fputs((const char *)text.data, stdout);
    }
    pack_release(&text);
    return status;
}

static int add_parameter(json_t *query, int option, const char *value, struct error *error)
{
    const char *key =
        option == 'u' || option == OPTION_MINE ? "user" : options[option - OPTION_BY].name;
    bool is_time = option == OPTION_SINCE || option == OPTION_UNTIL;
    double time = 0;

    if (option == OPTION_MINE)
        value = user_own_name();
    if (!value[0])
        return error_set(error, EINVAL, "--%s: it is empty", key);
    if (is_time && when_parse(value, clock_wall(), &time, error) < 0)
        return error_prefix(error, "--%s: ", key);
    if (json_object_set_new(query, key, is_time ? json_of_number(time) : json_of_text(value)) < 0)
        return error_no_memory(error);
    return 0;
}

static int read_call(struct ask *ask, int argc, char **argv, json_t *query, bool *csv,
                     struct error *error)
{
    for (int option; (option = ask_next_option(ask, argc, argv, "u:", options)) >= 0;) {
        if (option == OPTION_CSV)
            *csv = true;
        else if (add_parameter(query, option, optarg, error) < 0)
            return -1;
    }
    if (*csv && ask->json)
        return error_set(error, EINVAL, "give --json or --csv, not both");
    return optind < argc ? error_set(error, EINVAL, "unexpected argument \"%s\"", argv[optind]) : 0;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_usage};
    json_t *query = json_pack("{s:s}", "op", "usage");
    struct error error;
    bool csv = false;
    int status = EXIT_DONE;

    if (read_call(&ask, argc, argv, query, &csv, &error) < 0) {
        json_decref(query);
        return command_misused(&command_usage, "%s", error.text);
    }

    json_t *report = ask_dispatcher(&ask, query);
    if (!report || ask.json)
        return ask_print_json(report);
    if (csv)
        status = print_csv(report);
    else
        print_table(report);
    json_decref(report);
    return status;
}

const struct command command_usage = {
    .name = "usage",
    .topic = TOPIC_JOBS,
    .summary = "report what was used, by user, name or node",
    .help =
        "Usage: vagus usage [OPTION...]\n"
        "Sums what tasks have used, running ones too, with the most slot time first. EFFICIENCY\n"
        "is CPU time over slot time, WAIT is time spent waiting for a CPU, and MEMORY is the peak\n"
        "of the largest attempt. An attempt that straddles an end of the period counts in part.\n"
        "\n"
        "  vagus usage --by name --mine --since 7d\n"
        "\n"
        "  --by KEY,...          user (default), name or node; or several of them\n"
        "  --since TIME          such as 2h (ago), yesterday, 14:30, 2030-01 or 2030-01-31\n"
        "  --until TIME          likewise, and a date is its start; by default there is no bound\n"
        "  -u, --user USER       only this user's\n"
        "  --mine                only yours\n"
        "  --name NAME           only jobs with just this name\n"
        "  --node NODE,...       only on these nodes\n"
        "  --csv                 print CSV, in seconds and bytes\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
