/* Answers that list attempts. */
#include <math.h>

#include "base/json.h"
#include "control/template/template.h"
#include "dispatcher/clients/query.h"

enum { USUAL_HISTORY = 2000, MOST_ATTEMPTS = 20000 };
enum { MOST_CURVES = 200 }; /* in one answer; a question about one task gets all of its own */

/* ---- Samples of attempts ---- */

struct selection {
    const struct node *node; /* or NULL for all */
    uint32_t index;          /* of one task, or TASKS_NONE for all */
    double from, to;
    struct sampler sampler;
    bool counted; /* the first sweep is over */
    bool failed;
    ARRAY(struct attempt_row) rows;
};

/* Counts it in the first sweep, and in the second says whether it is chosen. */
static bool takes(struct selection *selection, bool notable, size_t weight)
{
    if (!selection->counted)
        selection->sampler.total[notable] += weight;
    return selection->counted && sampler_takes(&selection->sampler, notable, weight);
}

static void offer(struct selection *selection, const struct attempt_row *row, size_t weight)
{
    if (takes(selection, row_is_notable(row), weight))
        selection->failed |= array_push(&selection->rows, *row) < 0;
}

static bool is_in_range(const struct selection *selection, const struct record *record)
{
    return (selection->index == TASKS_NONE || record->index == selection->index) && record->node &&
           (!selection->node || record->node == selection->node) &&
           record->start <= selection->to && record->start + record->seconds >= selection->from;
}

static void sweep_job(struct selection *selection, const struct job *job)
{
    if (!job || (selection->node && !tallies_find(&job->tallies, selection->node)))
        return;
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        struct attempt_row row = row_of_attempt(attempt);
        if (attempt->stage != ATTEMPT_SENT_AHEAD && is_in_range(selection, &row.record))
            offer(selection, &row, 1);
    }
    ARRAY_EACH (record, &job->tasks.records)
        if (is_in_range(selection, record) &&
            takes(selection, record_shown_end(record).state != STATE_SUCCEEDED, 1))
            selection->failed |= array_push(&selection->rows, row_of_record(job, record)) < 0;
}

static int by_start(const void *left, const void *right)
{
    double a = ((const struct attempt_row *)left)->record.start;
    double b = ((const struct attempt_row *)right)->record.start;

    return (a > b) - (a < b);
}

static json_t *list_selected(struct selection *selection, size_t curves)
{
    json_t *list = selection->failed ? NULL : json_array();

    array_sort(&selection->rows, by_start);
    ARRAY_EACH (row, &selection->rows)
        json_append(&list, describe_attempt(row, &curves));
    array_release(&selection->rows);
    return list;
}

/* ---- Of one node ---- */

static struct selection history_selection(const struct query *query)
{
    return (struct selection){.index = TASKS_NONE,
                              .from = query_number(query, "from", 0),
                              .to = query_number(query, "to", INT64_MAX / 2.0),
                              .sampler.most =
                                  query_whole(query, "limit", USUAL_HISTORY, MOST_ATTEMPTS)};
}

static void read_history(struct sql *sql, void *context)
{
    struct query *query = context;
    struct selection selection = history_selection(query);

    history_sample_attempts(sql, query_text(query, "node"), selection.from, selection.to,
                            selection.sampler.most, &query->rows, &query->arena);
}

static json_t *answer_history(struct query *query)
{
    const struct jobs *jobs = &query->state->jobs;
    struct selection selection = history_selection(query);

    selection.node = nodes_find(query->state, query_text(query, "node"));
    for (int sweep = 0; sweep < 2; sweep++, selection.counted = true) {
        ARRAY_EACH (old, &query->rows)
            if (!jobs_find(query->state, old->row.job))
                offer(&selection, &old->row, old->weight);
        if (!selection.node)
            continue;
        ARRAY_EACH (entry, &jobs->ended.entries)
            sweep_job(&selection, entry->job);
        ARRAY_EACH (entry, &jobs->running.entries)
            sweep_job(&selection, entry->job);
    }
    return list_selected(&selection, 0);
}

json_t *list_history(struct query *query)
{
    if (!query_text(query, "node")[0])
        return json_array();
    return query_read_history(query, read_history, answer_history);
}

/* ---- Of one job ---- */

json_t *show_job(struct query *query)
{
    const struct job *job = query->job;
    struct selection selection = {.from = query_number(query, "from", -INFINITY),
                                  .to = query_number(query, "to", INFINITY),
                                  .sampler.most = query_whole(query, "tasks", 0, MOST_ATTEMPTS)};

    if (query_find_task(query, &selection.index) < 0)
        return NULL;
    bool one_task = selection.index != TASKS_NONE;
    if (one_task)
        selection.sampler.most = MOST_ATTEMPTS;

    sweep_job(&selection, job);
    selection.counted = true;
    if (selection.sampler.most > 0)
        sweep_job(&selection, job);

    size_t total = selection.sampler.total[false] + selection.sampler.total[true];
    json_t *details = json_merge(describe_job(query, job, SIZE_MAX), describe_request(query, job));

    details = json_merge(json_merge(details, describe_advice(job)), describe_shares(job));
    details = json_merge(details, one_task ? describe_arguments(query, selection.index, SIZE_MAX)
                                           : describe_spreads(job));
    return json_merge(
        details, json_pack("{s:o, s:o, s:I}", "time_limit", json_of_number(job_time_limit(job)),
                           "attempts", list_selected(&selection, one_task ? SIZE_MAX : MOST_CURVES),
                           "attempts_total", (json_int_t)total));
}

/* ---- Those that run now ---- */

static json_t *describe_present(const struct attempt *attempt)
{
    bool measured = use_is_measured(&attempt->use);
    bool on_gpu = !isnan(use_peak_gpu_memory(&attempt->use));
    bool paused = attempt->node->paused && attempt->slots > 0;

    /* clang-format off */
    return json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:b, s:b}",
                     "pid", attempt->pid ? json_integer(attempt->pid) : json_null(),
                     "cpus", attempt->slots,
                     "cpu", json_rounded(measured ? attempt->now.cpu : NAN),
                     "memory", json_of_number(measured ? (double)attempt->now.memory : NAN),
                     "gpu", json_rounded(attempt->use.gpus > 0 ? attempt->now.gpu_use : NAN),
                     "gpu_memory", json_of_number(on_gpu ? (double)attempt->now.gpu_memory : NAN),
                     "starved", !paused && plan_is_starved(attempt),
                     "paused", paused);
    /* clang-format on */
}

/* `spec` is NULL for one who may not see the command. */
static json_t *describe_running(const struct attempt *attempt, const Pb__JobSpec *spec,
                                size_t *curves)
{
    struct attempt_row row = row_of_attempt(attempt);
    struct pack code = {0};
    json_t *entry = json_merge(describe_attempt(&row, curves), describe_present(attempt));

    bool expanded = spec && !spec->script[0] &&
                    template_expand(spec, tasks_arguments(&attempt->job->tasks, attempt->index),
                                    row.number, &code, NULL) == 0;
    bool cut = expanded && code.size > SUMMARY_COMMAND_SIZE;
    json_t *command = expanded ? json_of_bytes(code.data, cut ? SUMMARY_COMMAND_SIZE : code.size)
                               : json_of_text(spec ? row.name : NULL);
    pack_release(&code);
    return json_merge(entry, json_pack("{s:o, s:b}", "command", command, "command_cut", cut));
}

static void add_running(struct query *query, const struct job *job, json_t **list, size_t *curves)
{
    if (!job || !job->attempts)
        return;

    const Pb__JobSpec *spec =
        session_may_read(query->session, job->user->name) ? job_spec(job, &query->arena) : NULL;
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        if (attempt->stage == ATTEMPT_RUNNING)
            json_append(list, describe_running(attempt, spec, curves));
    arena_reset(&query->arena);
}

json_t *list_running(struct query *query)
{
    json_t *list = json_array();
    size_t curves = query->job ? MOST_CURVES : 0;

    if (query->job)
        add_running(query, query->job, &list, &curves);
    else
        ARRAY_EACH (entry, &query->state->jobs.running.entries)
            add_running(query, entry->job, &list, &curves);
    return list;
}
