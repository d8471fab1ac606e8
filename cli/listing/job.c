#include "listing/job.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "listing/text.h"

enum { CURVE_WIDTH = 64 };

void cell_left(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    if (isnan(json_get_number(job, "ended")))
        cell_duration(job, key, cell);
}

/* ---- What was submitted ---- */

static void cell_counts(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    static const char *const kinds[] = {"succeeded", "failed",  "cancelled", "running",
                                        "waiting",   "retried", "requeued"};
    bool has_ended = !isnan(json_get_number(job, "ended"));
    bool was_aborted = has_ended && strcmp(json_get_text(job, "kind"), "gang") == 0 &&
                       strcmp(json_get_text(job, "state"), "failed") == 0;

    cell_number(job, key, cell);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const char *word = has_ended && strcmp(kinds[i], "waiting") == 0       ? "never ran"
                           : was_aborted && strcmp(kinds[i], "cancelled") == 0 ? "aborted"
                                                                               : kinds[i];

        if (json_get_number(job, kinds[i]) > 0)
            cell_append(cell, ", ", "%.0f %s", json_get_number(job, kinds[i]), word);
    }
}

static void cell_list(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    const json_t *list = json_object_get(job, key);

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);

        if (json_is_string(item))
            cell_append(cell, ", ", "%s", json_string_value(item));
        else
            cell_append(cell, ", ", "%.0f", json_number_value(item));
    }
}

static void cell_notify(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    static const char *const receivers[] = {"mail", "command"};
    const json_t *notify = json_object_get(job, key);

    cell_list(notify, "on", cell);
    for (size_t i = 0; i < sizeof receivers / sizeof *receivers; i++)
        if (json_get_text(notify, receivers[i])[0])
            cell_append(cell, "; ", "%s %s", receivers[i], json_get_text(notify, receivers[i]));
}

static void cell_if_any(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    if (json_get_number(job, key) > 0)
        cell_number(job, key, cell);
}

static void cell_script(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    char size[TEXT_SIZE];

    if (json_get_text(job, key)[0])
        snprintf(cell, CELL_SIZE, "a copy of %sB, which --json shows",
                 text_size((double)strlen(json_get_text(job, key)), size));
}

static void cell_flags(const json_t *job, const char *key UNUSED, char cell[CELL_SIZE])
{
    static const struct {
        const char *key, *option;
    } flags[] = {{"auto", "--auto"},
                 {"exclusive", "--exclusive"},
                 {"no_rerun", "--no-rerun"},
                 {"speculate", "--speculate"},
                 {"net", "--net"}};

    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (json_is_true(json_object_get(job, flags[i].key)))
            cell_append(cell, " ", "%s", flags[i].option);
}

/* ---- Use against request ---- */

/* Appends the figure between two texts, if it is known. */
static void add_figure(char cell[CELL_SIZE], const char *before, cell_writer *write,
                       const json_t *object, const char *key, const char *after)
{
    char figure[CELL_SIZE] = "";

    write(object, key, figure);
    if (figure[0])
        cell_append(cell, ", ", "%s%s%s", before, figure, after);
}

static void cell_cpus(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    const json_t *use = json_object_get(job, "use");

    if (!json_is_true(json_object_get(job, "auto")) || json_get_number(job, key) > 1)
        add_figure(cell, "", cell_number, job, key, " asked");
    add_figure(cell, "", cell_fraction, use, "mean_cores", " used on average");
    add_figure(cell, "", cell_fraction, use, "most_cores", " by the busiest");
}

static void cell_memory(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    if (json_get_number(job, key) > 0)
        add_figure(cell, "", cell_size, job, key, " asked");
    add_figure(cell, "", cell_size, job, "peak_memory", " used by the largest");
}

static void cell_task_time(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    add_figure(cell, "", cell_duration, job, "time_limit", " allowed");
    add_figure(cell, "", cell_duration, job, key, " on average");
    add_figure(cell, "", cell_duration, json_object_get(job, "use"), "longest_seconds",
               " for the longest success");
}

static void cell_cpu_time(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    const json_t *use = json_object_get(job, key);

    add_figure(cell, "", cell_duration, use, "cpu_seconds", "");
    add_figure(cell, "", cell_percent, use, "efficiency", " of the slots' time");
    add_figure(cell, "", cell_duration, use, "wait_seconds", " of waiting for a CPU");
}

static void cell_gpus(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    const json_t *use = json_object_get(job, key);

    add_figure(cell, "busy for ", cell_duration, use, "gpu_seconds", "");
    add_figure(cell, "", cell_percent, use, "gpu_efficiency", " of their time");
    add_figure(cell, "", cell_size, use, "peak_gpu_memory", " used by the largest task");
}

static void cell_bytes(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    add_figure(cell, "", cell_size, json_object_get(job, key), "read_bytes", " read");
    add_figure(cell, "", cell_size, json_object_get(job, key), "written_bytes", " written");
}

static void cell_unmeasured(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    const json_t *use = json_object_get(job, key);

    if (json_get_number(use, "unmeasured") > 0)
        snprintf(cell, CELL_SIZE, "%.0f of %.0f attempts", json_get_number(use, "unmeasured"),
                 json_get_number(use, "attempts"));
}

static const struct column job_lines[] = {
    {"Job", cell_number, "id", 0},
    {"Name", cell_text, "name", 0},
    {"User", cell_text, "user", 0},
    {"Command", cell_text, "command", 0},
    {"Script", cell_script, "script", 0},
    {"Folder", cell_text, "folder", 0},
    {"Staged", cell_list, "staged", 0},
    {"Transfers", cell_list, "transfers", 0},
    {"Returns", cell_list, "returns", 0},
    {"Output file", cell_text, "output_file", 0},
    {"Error file", cell_text, "error_file", 0},
    {"Kind", cell_text, "kind", 0},
    {"State", cell_text, "state", 0},
    {"Reason", cell_text, "reason", 0},
    {"Tasks", cell_counts, "tasks", 0},
    {"After", cell_list, "after", 0},
    {"After any end", cell_list, "after_any", 0},
    {"After failure", cell_list, "after_failure", 0},
    {"After each task", cell_list, "after_each", 0},
    {"Begin", cell_time, "begin", 0},
    {"Held by", cell_text, "held", 0},
    {"Notifies", cell_notify, "notify", 0},
    {"Policy", cell_text, "policy", 0},
    {"Priority", cell_number, "priority", 0},
    {"Options", cell_flags, NULL, 0},
    {"Nodes", cell_list, "only_nodes", 0},
    {"Excluded", cell_list, "excluded", 0},
    {"Weights", cell_list, "weights", 0},
    {"Requires", cell_list, "requirements", 0},
    {"Resources", cell_list, "resources", 0},
    {"Ranks a node", cell_number, "ranks_per_node", 0},
    {"At once", cell_number, "most_running", 0},
    {"Retries", cell_if_any, "retries", 0},
    {"Halt", cell_text, "halt", 0},
    {"CPU time limit", cell_duration, "cpu_time", 0},
    {"Signal", cell_text, "signal", 0},
    {"Grace", cell_duration, "grace", 0},
    {"CPUs a task", cell_cpus, "cpus", 0},
    {"Memory a task", cell_memory, "memory", 0},
    {"Time a task", cell_task_time, "task_seconds", 0},
    {"CPU time", cell_cpu_time, "use", 0},
    {"GPUs", cell_gpus, "use", 0},
    {"Bytes", cell_bytes, "use", 0},
    {"Not measured", cell_unmeasured, "use", 0},
    {"Submitted", cell_time, "submitted", 0},
    {"Started", cell_time, "started", 0},
    {"Ended", cell_time, "ended", 0},
    {"Time left", cell_left, "seconds_left", 0},
    {0},
};

/* ---- Nodes and attempts ---- */

static const struct column node_columns[] = {
    {"NODE", cell_text, "name", 0},
    {"TASKS", cell_number, "tasks", COLUMN_RIGHT},
    {"FAILED", cell_number, "failed", COLUMN_RIGHT},
    {"TIME", cell_duration, "seconds", COLUMN_RIGHT},
    {0},
};

static const struct column farm_columns[] = {
    {"NODE", cell_text, "name", 0},
    {"TASKS", cell_number, "tasks", COLUMN_RIGHT},
    {0},
};

static void cell_outcome(const json_t *attempt, const char *key, char cell[CELL_SIZE])
{
    cell_text(attempt, key, cell);
    if (json_get_text(attempt, "detail")[0])
        cell_append(cell, "; ", "%s", json_get_text(attempt, "detail"));
    if (json_is_true(json_object_get(attempt, "cut_short")))
        cell_append(cell, "; ", "its use is as last reported");
}

static const struct column attempt_columns[] = {
    {"TASK", cell_task, "task", 0},
    {"NODE", cell_text, "node", 0},
    {"STATE", cell_text, "state", 0},
    {"STARTED", cell_time, "start", 0},
    {"TIME", cell_duration, "seconds", COLUMN_RIGHT},
    {"CPU", cell_duration, "cpu_seconds", COLUMN_RIGHT},
    {"WAIT", cell_duration, "wait_seconds", COLUMN_RIGHT},
    {"MEMORY", cell_size, "peak_memory", COLUMN_RIGHT},
    {"GPU", cell_duration, "gpu_seconds", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"GPU-MEMORY", cell_size, "peak_gpu_memory", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"READ", cell_size, "read_bytes", COLUMN_RIGHT},
    {"WRITTEN", cell_size, "written_bytes", COLUMN_RIGHT},
    {"OUTCOME", cell_outcome, "outcome", 0},
    {0},
};

static void print_section(const struct column *columns, const json_t *rows)
{
    if (json_array_size(rows) > 0) {
        putchar('\n');
        table_print(columns, rows);
    }
}

void job_print(const json_t *job)
{
    const json_t *advice = json_object_get(job, "advice");
    const json_t *shares = json_object_get(job, "farm_shares");

    table_print_record(job_lines, job);
    for (size_t i = 0; i < json_array_size(advice); i++) {
        fputs(i == 0 ? "\nAdvice\n  " : "  ", stdout);
        table_print_line(json_string_value(json_array_get(advice, i)));
    }
    if (json_is_array(shares))
        print_section(farm_columns, shares);
    else
        print_section(node_columns, json_object_get(job, "nodes"));
    print_section(attempt_columns, json_object_get(job, "attempts"));
}

/* ---- Curves ---- */

static double highest(const json_t *values, size_t first, size_t count)
{
    double most = 0;

    for (size_t i = first; i < first + count; i++)
        most = fmax(most, json_number_value(json_array_get(values, i)));
    return most;
}

/* Returns the value that a full bar stands for. */
static double print_bars(const char *label, const json_t *values)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = json_array_size(values), merged = (count + CURVE_WIDTH - 1) / CURVE_WIDTH;
    double top = highest(values, 0, count);

    printf("  %-8s", label);
    for (size_t i = 0; i < count; i += merged)
        fputs(bars[top > 0 ? lround(7 * highest(values, i, merged) / top) : 0], stdout);
    return top;
}

static void print_curve(const json_t *attempt, const json_t *curve)
{
    char line[CELL_SIZE], start[TEXT_SIZE], figure[TEXT_SIZE];

    snprintf(line, sizeof line, "On %s from %s, for %s:", json_get_text(attempt, "node"),
             text_time(json_get_number(attempt, "start"), start),
             text_duration(json_get_number(attempt, "seconds"), figure));
    putchar('\n');
    table_print_line(line);
    printf("  up to %.2f cores\n", print_bars("CPU", json_object_get(curve, "cpu")));
    printf("  up to %s\n",
           text_size(print_bars("Memory", json_object_get(curve, "memory")), figure));
}

void job_print_task(const json_t *job)
{
    const json_t *attempts = json_object_get(job, "attempts");

    table_print(attempt_columns, attempts);
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *attempt = json_array_get(attempts, i);

        if (json_is_object(json_object_get(attempt, "curve")))
            print_curve(attempt, json_object_get(attempt, "curve"));
    }
}
