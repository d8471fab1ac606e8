/* vagus jobs: the queue, or all about one job. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"
#include "listing/ask.h"
#include "listing/text.h"

extern const struct command command_jobs;

enum { USUAL_LIMIT = 200, MOST_ATTEMPTS = 20 * 1000 };
enum { OPTION_LIMIT = 512, OPTION_MINE, OPTION_TASKS };

static const struct option options[] = {
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {"all", no_argument, NULL, 'a'},
    {"user", required_argument, NULL, 'u'},
    {"mine", no_argument, NULL, OPTION_MINE},
    {"limit", required_argument, NULL, OPTION_LIMIT},
    {"tasks", no_argument, NULL, OPTION_TASKS},
    {0},
};

static void cell_done(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    snprintf(cell, CELL_SIZE, "%.0f/%.0f",
             json_get_number(job, "succeeded") + json_get_number(job, "failed"),
             json_get_number(job, key));
}

static void cell_elapsed(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    double start = json_get_number(job, key), end = json_get_number(job, "ended");

    if (!isnan(start))
        text_duration((isnan(end) ? clock_wall() : end) - start, cell);
}

static void cell_left(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    if (isnan(json_get_number(job, "ended")))
        cell_duration(job, key, cell);
}

static void cell_memory(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    if (json_get_number(job, key) > 0)
        cell_size(job, key, cell);
}

static void cell_counts(const json_t *job, const char *key, char cell[CELL_SIZE])
{
    static const char *const kinds[] = {"succeeded", "failed", "running", "waiting", "retried"};
    int size = snprintf(cell, CELL_SIZE, "%.0f", json_get_number(job, key));

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (json_get_number(job, kinds[i]) > 0)
            size += snprintf(cell + size, (size_t)(CELL_SIZE - size), ", %lld %s",
                             json_integer_value(json_object_get(job, kinds[i])), kinds[i]);
}

static const struct column queue_columns[] = {
    {"JOB", cell_number, "id", COLUMN_RIGHT},
    {"USER", cell_text, "user", 0},
    {"NAME", cell_text, "name", 0},
    {"STATE", cell_text, "state", 0},
    {"DONE", cell_done, "tasks", COLUMN_RIGHT},
    {"RUNNING", cell_number, "running", COLUMN_RIGHT},
    {"FAILED", cell_number, "failed", COLUMN_RIGHT},
    {"SUBMITTED", cell_time, "submitted", 0},
    {"TIME", cell_elapsed, "started", COLUMN_RIGHT},
    {"LEFT", cell_left, "seconds_left", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"REASON", cell_text, "reason", COLUMN_OPTIONAL},
    {0},
};

static const struct column job_lines[] = {
    {"Job", cell_number, "id", 0},
    {"Name", cell_text, "name", 0},
    {"User", cell_text, "user", 0},
    {"Command", cell_text, "command", 0},
    {"Kind", cell_text, "kind", 0},
    {"State", cell_text, "state", 0},
    {"Reason", cell_text, "reason", 0},
    {"Tasks", cell_counts, "tasks", 0},
    {"Policy", cell_text, "policy", 0},
    {"Priority", cell_number, "priority", 0},
    {"CPUs a task", cell_number, "cpus", 0},
    {"Memory a task", cell_memory, "memory", 0},
    {"Time a task", cell_duration, "task_seconds", 0},
    {"Submitted", cell_time, "submitted", 0},
    {"Started", cell_time, "started", 0},
    {"Ended", cell_time, "ended", 0},
    {"Time left", cell_left, "seconds_left", 0},
    {0},
};

static const struct column node_columns[] = {
    {"NODE", cell_text, "name", 0},
    {"TASKS", cell_number, "tasks", COLUMN_RIGHT},
    {"FAILED", cell_number, "failed", COLUMN_RIGHT},
    {"TIME", cell_duration, "seconds", COLUMN_RIGHT},
    {0},
};

static const struct column attempt_columns[] = {
    {"TASK", cell_task, "task", 0},
    {"NODE", cell_text, "node", 0},
    {"STATE", cell_text, "state", 0},
    {"STARTED", cell_time, "start", 0},
    {"TIME", cell_duration, "seconds", COLUMN_RIGHT},
    {"OUTCOME", cell_text, "outcome", 0},
    {0},
};

static void print_section(const struct column *columns, const json_t *rows)
{
    if (json_array_size(rows) > 0) {
        putchar('\n');
        table_print(columns, rows);
    }
}

static int print_job(struct ask *ask, struct target target, bool with_tasks)
{
    json_t *query = ask_about("job", target);

    json_object_set_new(query, "tasks", json_integer(with_tasks ? MOST_ATTEMPTS : 0));

    json_t *job = ask_dispatcher(ask, query);
    if (!job || ask->json)
        return ask_print_json(job);

    const json_t *attempts = json_object_get(job, "attempts");
    table_print_record(job_lines, job);
    print_section(node_columns, json_object_get(job, "nodes"));
    print_section(attempt_columns, attempts);
    if (with_tasks && json_get_number(job, "attempts_total") > (double)json_array_size(attempts))
        log_info("these are %zu of %.0f attempts; `vagus attach --joblog FILE` logs every task",
                 json_array_size(attempts), json_get_number(job, "attempts_total"));
    json_decref(job);
    return EXIT_DONE;
}

static int print_queue(struct ask *ask, const char *user, bool ended_too, int limit)
{
    json_t *jobs = ask_jobs(ask, user, ended_too, limit + 1);

    if (json_array_size(jobs) > (size_t)limit) {
        json_array_remove(jobs, (size_t)limit);
        log_info("these are the newest %d jobs; --limit shows more", limit);
    }
    return ask_print(ask, queue_columns, jobs);
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_jobs};
    bool ended_too = false, with_tasks = false;
    long long limit = USUAL_LIMIT;
    const char *user = NULL;
    struct error error;

    for (int option; (option = ask_next_option(&ask, argc, argv, "au:", options)) >= 0;) {
        ended_too |= option == 'a';
        with_tasks |= option == OPTION_TASKS;
        if (option == 'u' || option == OPTION_MINE)
            user = option == 'u' ? optarg : ask_own_name();
        if (option == OPTION_LIMIT &&
            parse_integer(optarg, 1, ASK_MOST_JOBS - 1, &limit, &error) < 0)
            return command_misused(&command_jobs, "--limit: %s", error.text);
    }
    if (optind < argc || with_tasks)
        return print_job(&ask, ask_target_or_newest(&ask, argc, argv, false), with_tasks);
    return print_queue(&ask, user, ended_too, (int)limit);
}

const struct command command_jobs = {
    .name = "jobs",
    .topic = TOPIC_JOBS,
    .summary = "list the jobs, or describe one",
    .help =
        "Usage: vagus jobs [OPTION...] [JOB]\n"
        "Lists the jobs that wait or run, newest first. With JOB, describes that one and says\n"
        "which node ran how much of it.\n"
        "\n"
        "  -a, --all             list those that have ended too\n"
        "  -u, --user USER       only this user's\n"
        "  --mine                only yours\n"
        "  --limit N             at most N (default 200)\n"
        "  --tasks               list each attempt of JOB's tasks too\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
