/* How each task of a job stands, in pages. Unlike a list of attempts it is never a sample. */
#include <math.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"

enum { MOST_ROWS = 10000, MOST_LOOKED_AT = 1000000 };

static json_t *describe_waiting(uint32_t first, uint32_t last)
{
    return json_pack("{s:I, s:I, s:s}", "task", (json_int_t)first, "last", (json_int_t)last,
                     "state", "waiting");
}

static json_t *describe_started(struct attempt_row row)
{
    const struct record *record = &row.record;

    /* clang-format off */
    return json_pack("{s:I, s:s, s:i, s:I, s:s, s:o, s:o, s:o, s:I, s:o, s:o}",
                     "task", (json_int_t)row.number,
                     "state", row.running ? "running" : "ended",
                     "outcome", record->outcome,
                     "code", (json_int_t)record->code,
                     "node", row.node,
                     "start", json_rounded(record->start),
                     "seconds", json_rounded(record->seconds),
                     "cpu_seconds", json_rounded(record->use.cpu_seconds),
                     "peak_memory", (json_int_t)record->use.peak_memory,
                     "gpu_seconds", json_rounded(use_gpu_seconds(&record->use)),
                     "peak_gpu_memory", json_of_number(use_peak_gpu_memory(&record->use)));
    /* clang-format on */
}

static bool waits(const struct task *task)
{
    return !task->done && task->copies == 0;
}

/* Tasks that wait and whose numbers are in a row take one row. Returns the index after the last. */
static uint32_t add_settled(const struct job *job, uint32_t from, json_t **rows)
{
    const struct tasks *tasks = &job->tasks;
    uint32_t index = from;

    for (; index < tasks->count && json_array_size(*rows) < MOST_ROWS &&
           index - from < MOST_LOOKED_AT;
         index++) {
        const struct task *task = tasks_at(tasks, index);

        if (task->done)
            json_append(
                rows, describe_started(row_of_record(job, tasks_record(tasks, task->last_record))));
        if (!waits(task))
            continue;

        uint32_t last = task->number;
        for (; index + 1 < tasks->count && waits(tasks_at(tasks, index + 1)) &&
               tasks_at(tasks, index + 1)->number == last + 1;
             index++)
            last++;
        json_append(rows, describe_waiting(task->number, last));
    }
    return index;
}

static void add_under_way(const struct job *job, uint32_t from, uint32_t end, json_t **rows)
{
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        const struct task *task = attempt_task(attempt);

        if (attempt->index >= from && attempt->index < end && !task->done)
            json_append(rows, attempt->stage == ATTEMPT_SENT_AHEAD
                                  ? describe_waiting(task->number, task->number)
                                  : describe_started(row_of_attempt(attempt)));
    }
}

static const char *name_hindrance(const struct job *job)
{
    if (job_has_ended(job))
        return job->failed_predecessor ? "dependency" : NULL;
    if (job->hold != HOLD_NONE)
        return job->hold == HOLD_BY_ADMIN ? "administrator" : "owner";
    if (job->phase == PHASE_BLOCKED)
        return "dependency";
    return job_is_deferred(job) ? "begin" : NULL;
}

json_t *list_tasks(struct query *query)
{
    const struct job *job = query->job;
    const Pb__JobSpec *spec = job_spec(job, &query->arena);
    bool shows_texts = session_may_read(query->session, job->user->name);
    uint32_t from = (uint32_t)query_whole(query, "from", 0, job->tasks.count);

    if (!spec)
        return NULL;

    json_t *rows = json_array();
    uint32_t end = add_settled(job, from, &rows);
    add_under_way(job, from, end, &rows);
    /* clang-format off */
    return json_merge(describe_job(query, job, SUMMARY_COMMAND_SIZE), json_pack(
        "{s:o, s:o, s:b, s:b, s:s?, s:o, s:o, s:o, s:o, s:o, s:o}",
        "rows", rows,
        "next", json_of_number(end < job->tasks.count ? (double)end : NAN),
        "array", (spec->flags & JOB_ARRAY) != 0,
        "step", (spec->flags & JOB_STEP) != 0,
        "hindrance", name_hindrance(job),
        "time_limit", json_of_number(job_time_limit(job)),
        "most_running", json_of_number(spec->most_running > 0 ? (double)spec->most_running : NAN),
        "ranks_per_node", json_of_number(spec->ranks_per_node > 0 ? (double)spec->ranks_per_node : NAN),
        "partition", json_of_text(spec->partition[0] ? spec->partition : NULL),
        "comment", json_of_text(shows_texts ? spec->comment : NULL),
        "folder", json_of_text(shows_texts ? spec->folder : NULL)));
    /* clang-format on */
}
