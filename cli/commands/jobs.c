/* vagus jobs: the queue, or all about one job. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"
#include "control/job/outcome.h"
#include "listing/ask.h"
#include "listing/text.h"

extern const struct command command_jobs;

#define STATES "waiting, running, done, failed, cancelled or unrunnable"

enum { USUAL_LIMIT = 200, MOST_ATTEMPTS = 20 * 1000 };
enum { OPTION_LIMIT = 512, OPTION_MINE, OPTION_STATE, OPTION_NAME, OPTION_BEFORE, OPTION_TASKS };

static const struct option options[] = {
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {"all", no_argument, NULL, 'a'},
    {"user", required_argument, NULL, 'u'},
    {"mine", no_argument, NULL, OPTION_MINE},
    {"state", required_argument, NULL, OPTION_STATE},
    {"name", required_argument, NULL, OPTION_NAME},
    {"before", required_argument, NULL, OPTION_BEFORE},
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

/* Prints the jobs as the next items of one array, which the caller closes. */
static int print_json_items(const json_t *jobs, bool first)
{
    char *text = json_dumps(jobs, ASK_JSON_FORMAT | JSON_EMBED);
    struct error error;

    if (!text) {
        error_no_memory(&error);
        return command_failed(&error);
    }
    printf("%c%.*s", first ? '[' : ',', (int)strlen(text) - 1, text); /* less the last newline */
    free(text);
    return EXIT_DONE;
}

/* NaN unless the dispatcher's counts are of just the jobs that the filters let through. */
static double count_all(const struct job_cursor *cursor)
{
    if (cursor->name)
        return NAN;
    if (!cursor->state)
        return cursor->ended_too ? NAN : cursor->waiting + cursor->running;
    if (strcmp(cursor->state, job_state_name(JOB_WAITING)) == 0)
        return cursor->waiting;
    return strcmp(cursor->state, job_state_name(JOB_RUNNING)) == 0 ? cursor->running : NAN;
}

/* Says so, if the listing has left jobs out. */
static int mention_rest(struct ask *ask, struct job_cursor *cursor, long long shown, uint64_t last)
{
    json_t *rest = ask_next_jobs(ask, cursor, 1);
    char all[TEXT_SIZE] = "";

    if (!rest)
        return EXIT_CANNOT_RUN;
    if (count_all(cursor) > (double)shown)
        snprintf(all, sizeof all, " of %.0f", count_all(cursor));
    fflush(stdout);
    if (json_array_size(rest) > 0)
        log_info("showed %lld%s job%s; --limit shows more, and --before %ju the older ones", shown,
                 all, shown == 1 && !all[0] ? "" : "s", (uintmax_t)last);
    json_decref(rest);
    return EXIT_DONE;
}

/* Each page is printed as it comes. After a failure the JSON stays unclosed, so that no reader
 * takes a part for the whole. */
static int print_queue(struct ask *ask, struct job_cursor *cursor, long long limit)
{
    struct table table = {.columns = queue_columns};
    long long shown = 0;
    uint64_t last = 0;
    int status = EXIT_DONE;

    for (bool more = true; more;) {
        json_t *jobs = ask_next_jobs(ask, cursor, limit - shown);
        if (!jobs)
            return EXIT_CANNOT_RUN;

        size_t count = json_array_size(jobs);
        more = !cursor->at_end && shown + (long long)count < limit;
        if (!ask->json)
            table_print_part(&table, jobs, more);
        else if (count > 0)
            status = print_json_items(jobs, shown == 0);
        shown += (long long)count;
        last = ask_listed_job(jobs, count - 1).job;
        json_decref(jobs);
        if (status != EXIT_DONE || ferror(stdout))
            return EXIT_CANNOT_RUN;
    }
    if (ask->json)
        puts(shown > 0 ? "\n]" : "[]");
    return mention_rest(ask, cursor, shown, last);
}

static const char *read_state(const char *word)
{
    for (enum job_state state = JOB_WAITING; state <= JOB_UNRUNNABLE; state++)
        if (strcasecmp(word, job_state_name(state)) == 0)
            return job_state_name(state);
    exit(command_misused(&command_jobs, "--state: \"%s\" is not " STATES, word));
}

static long long read_positive(const char *option, const char *word)
{
    struct error error;
    long long number;

    if (parse_integer(word, 1, LLONG_MAX, &number, &error) < 0)
        exit(command_misused(&command_jobs, "%s: %s", option, error.text));
    return number;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_jobs};
    struct job_cursor cursor = {0};
    long long limit = USUAL_LIMIT;
    bool with_tasks = false;

    for (int option; (option = ask_next_option(&ask, argc, argv, "au:", options)) >= 0;) {
        cursor.ended_too |= option == 'a';
        with_tasks |= option == OPTION_TASKS;
        if (option == 'u' || option == OPTION_MINE)
            cursor.user = option == 'u' ? optarg : ask_own_name();
        else if (option == OPTION_STATE)
            cursor.state = read_state(optarg);
        else if (option == OPTION_NAME)
            cursor.name = optarg;
        else if (option == OPTION_BEFORE)
            cursor.before = read_positive("--before", optarg);
        else if (option == OPTION_LIMIT)
            limit = strcasecmp(optarg, "all") == 0 ? LLONG_MAX : read_positive("--limit", optarg);
    }
    if (optind < argc || with_tasks)
        return print_job(&ask, ask_target_or_newest(&ask, argc, argv, false), with_tasks);
    return print_queue(&ask, &cursor, limit);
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
        "  --state STATE         " STATES "\n"
        "  --name NAME           only those with just this name\n"
        "  --before JOB          only those with a lower number\n"
        "  --limit N             at most N (default 200), or all\n"
        "  --tasks               list each attempt of JOB's tasks too\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
