/* The report of what was used in a period. It counts the jobs in the state, a slice at a time, and
 * then the history without those, so a job that moves meanwhile counts exactly once. */
#include <errno.h>
#include <string.h>

#include "base/host_list.h"
#include "base/json.h"
#include "dispatcher/clients/query.h"

enum { RECORDS_A_TURN = 20000, RECORDS_LIKE_A_JOB = 10, MOST_WASTEFUL = 100 };

static const char *const KEY_NAMES[USAGE_KEYS] = {"user", "name", "node"};

json_t *describe_usage(const struct usage *usage)
{
    double timed = usage->timed > 0 ? 1 : NAN, measured = usage->measured > 0 ? 1 : NAN;
    bool gpus_timed = usage->gpu_held_seconds > 0;
    double gpu_memory = gpus_timed || usage->peak_gpu_memory > 0 ? usage->peak_gpu_memory : NAN;

    /* clang-format off */
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
                     "attempts", json_of_number(usage->attempts),
                     "failed", json_of_number(usage->failed),
                     "unmeasured", json_of_number(usage->attempts - usage->measured),
                     "slot_seconds", json_rounded(usage->slot_seconds),
                     "cpu_seconds", json_rounded(timed * usage->cpu_seconds),
                     "efficiency", json_rounded(usage->rated_cpu_seconds / usage->rated_slot_seconds),
                     "wait_seconds", json_rounded(measured * usage->wait_seconds),
                     "peak_memory", json_of_number(measured * usage->peak_memory),
                     "read_bytes", json_of_number(measured * round(usage->read_bytes)),
                     "written_bytes", json_of_number(measured * round(usage->written_bytes)),
                     "gpu_seconds", json_rounded(gpus_timed ? usage->gpu_seconds : NAN),
                     "gpu_efficiency", json_rounded(usage->gpu_seconds / usage->gpu_held_seconds),
                     "peak_gpu_memory", json_of_number(gpu_memory));
    /* clang-format on */
}

static json_t *describe_sum(const struct usage_sum *sum)
{
    return json_merge(json_pack("{s:I}", "jobs", (json_int_t)sum->jobs),
                      describe_usage(&sum->usage));
}

static json_t *describe_row(const struct usage_report *report, const struct usage_row *row)
{
    json_t *keys = json_object();

    for (int key = 0; key < USAGE_KEYS; key++)
        if (report->by[key])
            keys =
                json_merge(keys, json_pack("{s:o}", KEY_NAMES[key], json_of_text(row->keys[key])));
    return json_merge(keys, describe_sum(&row->sum));
}

static int by_slot_time(const void *left, const void *right)
{
    const struct usage_row *a = *(struct usage_row *const *)left;
    const struct usage_row *b = *(struct usage_row *const *)right;
    double more = b->sum.usage.slot_seconds - a->sum.usage.slot_seconds;
    int order = (more > 0) - (more < 0);

    for (int key = 0; key < USAGE_KEYS && order == 0; key++)
        order = strverscmp(a->keys[key], b->keys[key]);
    return order;
}

static json_t *list_rows(const struct usage_report *report)
{
    ARRAY(struct usage_row *) rows = {0};
    json_t *list = array_reserve(&rows, HASH_COUNT(report->rows)) == 0 ? json_array() : NULL;

    for (struct usage_row *row = report->rows; list && row; row = row->hh.next)
        (void)array_push(&rows, row);
    array_sort(&rows, by_slot_time);
    ARRAY_EACH (row, &rows)
        json_append(&list, describe_row(report, *row));
    array_release(&rows);
    return list;
}

static json_t *list_wasteful(const struct usage_report *report)
{
    json_t *list = json_array();

    ARRAY_EACH (job, &report->wasteful)
        json_append(
            &list,
            json_merge(json_pack("{s:I, s:o, s:o, s:o}", "job", (json_int_t)job->sum.last_job,
                                 "name", json_of_text(job->name), "user", json_of_text(job->user),
                                 "idle_seconds", json_rounded(usage_idle_seconds(&job->sum.usage))),
                       describe_sum(&job->sum)));
    return list;
}

static json_t *answer(struct query *query)
{
    struct usage_report *report = &query->usage;

    usage_report_close_job(report);
    if (report->failure == E2BIG)
        error_set(
            &query->error, E2BIG,
            "the report would have over %d rows; narrow it to a user, a node or a shorter period",
            USAGE_MOST_ROWS);
    if (report->failure) {
        errno = report->failure;
        return NULL;
    }

    json_t *groupings = json_array();
    for (int key = 0; key < USAGE_KEYS; key++)
        if (report->by[key])
            json_append(&groupings, json_string(KEY_NAMES[key]));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o*}", "since", json_rounded(report->period.since),
                     "until", json_rounded(report->period.until), "by", groupings, "rows",
                     list_rows(report), "total", describe_sum(&report->total), "wasteful",
                     report->most_wasteful > 0 ? list_wasteful(report) : NULL);
}

static void read_history(struct sql *sql, void *context)
{
    struct query *query = context;

    history_report_usage(sql, &query->counted, &query->usage);
}

/* ---- The jobs in the state ---- */

static struct job *newest_below(const struct job_index *index, uint64_t id)
{
    size_t cursor = job_index_seek(index, id);

    return job_index_previous(index, &cursor);
}

/* Holds the newest job that has started and is not counted yet, if there is one. */
static bool take_next_job(struct query *query)
{
    const id_list *counted = &query->counted;
    uint64_t below = counted->count > 0 ? counted->items[counted->count - 1] : UINT64_MAX;
    struct job *running = newest_below(&query->state->jobs.running, below);
    struct job *ended = newest_below(&query->state->jobs.ended, below);

    query->job = running && (!ended || running->id > ended->id) ? running : ended;
    query->cursor = 0;
    if (query->job) {
        archive_hold(query->job);
        if (array_push(&query->counted, query->job->id) < 0)
            query->usage.failure = ENOMEM;
    }
    return query->job;
}

/* The attempts that run are counted in the same turn as the last record, so none is missed as it
 * ends. Returns the work done, in records. */
static size_t count_slice(struct query *query, size_t most)
{
    struct usage_report *report = &query->usage;
    const struct job *job = query->job;
    size_t done = 0;

    if (!usage_report_wants(report, (const char *[]){job->user->name, job->name, NULL}))
        query->cursor = job->tasks.records.count;
    for (; query->cursor < job->tasks.records.count; query->cursor++) {
        if (done++ == most)
            return most;
        usage_report_add_record(report, job, &job->tasks.records.items[query->cursor]);
    }
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        struct attempt_row row = row_of_attempt(attempt);

        if (attempt->stage >= ATTEMPT_RUNNING)
            usage_report_add_record(report, job, &row.record);
        done++;
    }
    archive_release(query->clients->store, query->job);
    query->job = NULL;
    return done + RECORDS_LIKE_A_JOB;
}

static json_t *count_state(struct query *query)
{
    for (size_t done = 0; done < RECORDS_A_TURN; done += count_slice(query, RECORDS_A_TURN - done))
        if (query->usage.failure || (!query->job && !take_next_job(query)))
            return query_read_history(query, read_history, answer);
    return query_yield(query, count_state);
}

/* ---- The question ---- */

static int read_groupings(struct usage_report *report, const char *list, struct error *error)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        int key = 0;

        length = strcspn(list, ",");
        while (key < USAGE_KEYS &&
               (length != strlen(KEY_NAMES[key]) || strncasecmp(list, KEY_NAMES[key], length) != 0))
            key++;
        if (key == USAGE_KEYS)
            return error_set(error, EINVAL, "by: \"%.*s\" is not user, name or node", (int)length,
                             list);
        report->by[key] = true;
    }
    return 0;
}

static int read_nodes(struct usage_report *report, const char *hosts, struct error *error)
{
    struct pack names = {0};
    int status = host_list_expand(hosts, &names, error);

    STRING_LIST_EACH (name, string_list_of(&names))
        if (status == 0)
            status = choices_add(&report->only_nodes, name, 0, error);
    pack_release(&names);
    return status;
}

json_t *report_usage(struct query *query)
{
    struct usage_report *report = &query->usage;
    const char *groupings = query_text(query, "by");

    report->period = (struct period){query_number(query, "since", -INFINITY),
                                     query_number(query, "until", INFINITY)};
    report->most_wasteful = query_whole(query, "wasteful", 0, MOST_WASTEFUL);
    for (int key = 0; key < USAGE_NODE; key++)
        report->only[key] = json_string_value(query_parameter(query, KEY_NAMES[key]));
    if (query_text(query, "node")[0] &&
        read_nodes(report, query_text(query, "node"), &query->error) < 0)
        return NULL;
    if (report->period.since >= report->period.until) {
        error_set(&query->error, EINVAL, "the period must start before it ends");
        return NULL;
    }
    if (read_groupings(report, groupings[0] ? groupings : "user", &query->error) < 0)
        return NULL;
    return count_state(query);
}
