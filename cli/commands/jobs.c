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
#include "listing/job.h"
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

static int print_job(struct ask *ask, struct target target, bool with_tasks)
{
    json_t *query = ask_about("job", target);

    json_object_set_new(query, "tasks", json_integer(with_tasks ? MOST_ATTEMPTS : 0));

    json_t *job = ask_dispatcher(ask, query);
    if (!job || ask->json)
        return ask_print_json(job);

    size_t listed = json_array_size(json_object_get(job, "attempts"));
    if (target.has_task)
        job_print_task(job);
    else
        job_print(job);
    fflush(stdout);
    if (with_tasks && json_get_number(job, "attempts_total") > (double)listed)
        log_info("these are %zu of %.0f attempts; `vagus attach --joblog FILE` logs every task",
                 listed, json_get_number(job, "attempts_total"));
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

/* The number of matching jobs. NaN unless the dispatcher's counts cover exactly the jobs that the
 * filters select. */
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
            cursor.user = option == 'u' ? optarg : user_own_name();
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
        return print_job(&ask, ask_target_or_newest(&ask, argc, argv, true), with_tasks);
    return print_queue(&ask, &cursor, limit);
}

const struct command command_jobs = {
    .name = "jobs",
    .topic = TOPIC_JOBS,
    .summary = "list the jobs, or describe one",
    .help =
        "Usage: vagus jobs [OPTION...] [JOB[.TASK]]\n"
        "Lists the jobs that wait or run, newest first. With JOB, shows what that one asked for\n"
        "and what it used, with advice, and which node ran how much of it. With JOB.TASK, shows\n"
        "that task's attempts, and their CPU and memory over time.\n"
        "\n"
        "  -a, --all             list those that have ended too\n"
        "  -u, --user USER       only this user's\n"
        "  --mine                only yours\n"
        "  --state STATE         " STATES "\n"
        "  --name NAME           only those with just this name\n"
        "  --before JOB          only those with a lower number\n"
        "  --limit N             at most N (default 200), or all\n"
        "  --tasks               list each attempt too, with what it used\n" ASK_JSON_HELP
            ASK_DIR_HELP,
    .run = run,
};
