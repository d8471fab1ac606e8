#include "slurm/rows.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "control/client/query.h"
#include "control/job/outcome.h"
#include "slurm/slurm.h"

enum { JOBS_AT_ONCE = 256 };

struct visit {
    struct ask *ask;
    struct selection *selection;
    row_visitor *visitor;
    void *context;
    const struct target *named, *named_end; /* those of the present job */
    json_t *answers[JOBS_AT_ONCE];
    bool failed;
};

/* ---- One task ---- */

static uint32_t number_of(const json_t *object, const char *key)
{
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static bool is(const json_t *object, const char *key, const char *text)
{
    return strcmp(json_get_text(object, key), text) == 0;
}

static bool has_ended(const json_t *job)
{
    return job_state_named(json_get_text(job, "state")) >= JOB_DONE;
}

static enum slurm_state state_of_outcome(enum task_outcome outcome, uint32_t code)
{
    switch (outcome) {
    case TASK_TIMED_OUT:
    case TASK_CPU_LIMIT:
        return TIMEOUT;
    case TASK_OUT_OF_MEMORY:
    case TASK_GAVE_WAY:
        return OUT_OF_MEMORY;
    case TASK_NODE_LOST:
    case TASK_KILLS_WORKERS:
        return NODE_FAIL;
    case TASK_CANCELLED:
    case TASK_SKIPPED:
        return CANCELLED;
    default:
        return task_succeeded(outcome, code) ? COMPLETED : FAILED;
    }
}

static struct slurm_row row_of_unstarted(const json_t *job)
{
    bool has_failed = is(job, "state", "unrunnable") && !is(job, "hindrance", "dependency");

    return (struct slurm_row){.job = job,
                              .id = (uint64_t)json_get_number(job, "id"),
                              .state = !has_ended(job) ? PENDING
                                       : has_failed    ? FAILED
                                                       : CANCELLED,
                              .nodes = "",
                              .node_count = 1,
                              .cpus = number_of(job, "cpus")};
}

static struct slurm_row row_of_task(const json_t *job, const json_t *task)
{
    struct slurm_row row = row_of_unstarted(job);
    enum task_outcome outcome = number_of(task, "outcome");
    int code = (int)number_of(task, "code");

    if (is(task, "state", "waiting"))
        return row;
    row.state = is(task, "state", "running") ? RUNNING : state_of_outcome(outcome, (uint32_t)code);
    if (outcome == TASK_EXITED || row.state == NODE_FAIL ||
        (row.state == FAILED && outcome != TASK_SIGNALLED))
        row.exit_code = outcome == TASK_EXITED ? code : 1;
    else if (row.state != CANCELLED && row.state != TIMEOUT)
        row.signal = code;
    row.nodes = json_get_text(task, "node");
    row.start = row.nodes[0] ? json_get_number(task, "start") : 0;
    row.seconds = json_get_number(task, "seconds");
    row.cpu_seconds = json_get_number(task, "cpu_seconds");
    row.peak_memory = json_get_number(task, "peak_memory");
    return row;
}

/* ---- One job ---- */

static bool is_in_period(const struct selection *selection, const struct slurm_row *row)
{
    double end = row->start > 0 ? row->start + row->seconds : json_get_number(row->job, "ended");

    return (row->state <= RUNNING || !(end < selection->since)) &&
           (selection->until == 0 || json_get_number(row->job, "submitted") <= selection->until);
}

static bool is_in_partitions(const struct selection *selection, const struct slurm_row *row)
{
    struct pack own = {0};
    bool is_in = selection->partitions.size == 0;

    slurm_add_items(&own, row_partition(row));
    STRING_LIST_EACH (partition, string_list_of(&own))
        is_in |= string_list_has(string_list_of(&selection->partitions), partition);
    pack_release(&own);
    return is_in;
}

static void offer(const struct visit *visit, const struct slurm_row *row)
{
    const struct selection *selection = visit->selection;

    if ((selection->states == 0 || selection->states >> row->state & 1) &&
        is_in_period(selection, row) && is_in_partitions(selection, row))
        visit->visitor(row, visit->context);
}

/* If the ranks failed in different ways, a lost node is reported first, and a cancel last. */
static void visit_as_one(const struct visit *visit, const json_t *job, const json_t *tasks)
{
    struct slurm_row whole = row_of_unstarted(job), worst = whole;
    uint32_t ranks = MAX(
        is(job, "kind", "farm") ? (uint32_t)json_array_size(tasks) : number_of(job, "tasks"), 1);
    uint32_t per_node = number_of(job, "ranks_per_node");
    json_t *seen = json_object(), *task;
    struct pack nodes = {0};
    size_t i;

    json_array_foreach (tasks, i, task) {
        struct slurm_row rank = row_of_task(job, task);

        if (i == 0 || rank.state == NODE_FAIL ||
            (rank.state >= FAILED && rank.state != CANCELLED &&
             (worst.state < FAILED || worst.state == CANCELLED)))
            worst = rank;
        if (rank.start == 0)
            continue;
        if (!json_object_get(seen, rank.nodes))
            string_list_join(&nodes, rank.nodes);
        json_object_set_new(seen, rank.nodes, json_true());
        whole.start = whole.start > 0 ? fmin(whole.start, rank.start) : rank.start;
        whole.seconds = fmax(whole.seconds, rank.seconds);
        whole.cpu_seconds += rank.cpu_seconds;
        whole.peak_memory = fmax(whole.peak_memory, rank.peak_memory);
    }
    whole.cpus *= ranks;
    whole.nodes = nodes.size > 0 && !nodes.failed ? (const char *)nodes.data : "";
    whole.node_count = whole.start > 0 ? (unsigned)json_object_size(seen)
                       : per_node > 0  ? howmany(ranks, per_node)
                                       : 1;
    if (!has_ended(job)) {
        whole.state = whole.start > 0 ? RUNNING : PENDING;
    } else if (is(job, "state", "done")) {
        whole.state = COMPLETED;
    } else if (!is(job, "state", "cancelled")) {
        whole.state = worst.state == COMPLETED ? FAILED : worst.state;
        whole.exit_code = worst.exit_code;
        whole.signal = worst.signal;
    }
    offer(visit, &whole);
    json_decref(seen);
    pack_release(&nodes);
}

static int by_target(const void *left, const void *right)
{
    const struct target *a = left, *b = right;

    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return a->has_task != b->has_task ? a->has_task - b->has_task
                                      : (a->task > b->task) - (a->task < b->task);
}

static bool names_tasks(const struct visit *visit)
{
    return visit->named < visit->named_end && visit->named->has_task;
}

static void visit_task(const struct visit *visit, struct slurm_row row, uint32_t number)
{
    char text[16];

    if (names_tasks(visit) &&
        !bsearch(&(struct target){row.id, true, number}, visit->named,
                 (size_t)(visit->named_end - visit->named), sizeof *visit->named, by_target))
        return;
    snprintf(text, sizeof text, "%u", number);
    row.tasks = text;
    row.is_chosen_alone = names_tasks(visit) || visit->selection->splits_arrays;
    offer(visit, &row);
}

/* Takes the rows from `index` on that wait and whose numbers join up. Returns the last number. */
static uint32_t join_waiting(const json_t *tasks, size_t *index)
{
    uint32_t last = number_of(json_array_get(tasks, *index), "last");

    for (const json_t *next; is(next = json_array_get(tasks, *index + 1), "state", "waiting") &&
                             number_of(next, "task") == last + 1;
         ++*index)
        last = number_of(next, "last");
    return last;
}

static void visit_array(const struct visit *visit, const json_t *job, const json_t *tasks)
{
    struct slurm_row unstarted = row_of_unstarted(job);
    struct pack ranges = {0}, text = {0};
    char range[32];

    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        uint32_t first = number_of(task, "task");

        if (i > 0 && first == number_of(json_array_get(tasks, i - 1), "task"))
            continue; /* a second copy */
        if (!is(task, "state", "waiting")) {
            visit_task(visit, row_of_task(job, task), first);
            continue;
        }

        uint32_t last = join_waiting(tasks, &i);
        snprintf(range, sizeof range, first == last ? "%u" : "%u-%u", first, last);
        if (visit->selection->splits_arrays || names_tasks(visit))
            for (uint64_t number = first; number <= last; number++)
                visit_task(visit, unstarted, (uint32_t)number);
        else
            string_list_join(&ranges, range);
    }
    snprintf(range, sizeof range, "%%%u", number_of(job, "most_running"));
    if (ranges.size > 0 && !ranges.failed)
        pack_format(&text, "[%s%s]", (const char *)ranges.data,
                    number_of(job, "most_running") ? range : "");
    if ((unstarted.tasks = text.failed ? NULL : (const char *)text.data))
        offer(visit, &unstarted);
    pack_release(&ranges);
    pack_release(&text);
}

static int by_task(const void *left, const void *right)
{
    uint32_t a = number_of(*(const json_t *const *)left, "task"),
             b = number_of(*(const json_t *const *)right, "task");

    return (a > b) - (a < b);
}

/* All its pages, by the tasks' numbers. */
static json_t *list_tasks(struct visit *visit, const json_t *job)
{
    json_t *all = json_copy(json_object_get(job, "rows")), *sorted = json_array(), *page = NULL;
    ARRAY(json_t *) rows = {0};

    for (const json_t *latest = job; json_is_integer(json_object_get(latest, "next"));
         latest = page) {
        json_t *query = json_pack("{ss sO sO}", "op", "tasks", "job", json_object_get(job, "id"),
                                  "from", json_object_get(latest, "next"));

        json_decref(page);
        page = ask_dispatcher(visit->ask, query);
        visit->failed |= json_array_extend(all, json_object_get(page, "rows")) < 0;
    }
    for (size_t i = 0; i < json_array_size(all); i++)
        visit->failed |= array_push(&rows, json_array_get(all, i)) < 0;
    array_sort(&rows, by_task);
    ARRAY_EACH (row, &rows)
        json_append(&sorted, json_incref(*row));
    array_release(&rows);
    json_decref(page);
    json_decref(all);
    return sorted;
}

static bool is_chosen(const struct pack *list, const char *item, size_t kept_length)
{
    STRING_LIST_EACH (choice, string_list_of(list))
        if (strncmp(choice, item, kept_length) == 0)
            return true;
    return list->size == 0;
}

static void visit_job(struct visit *visit, const json_t *job)
{
    enum { KEPT_OF_NAME = 63 };
    struct selection *selection = visit->selection;
    const struct target *end = selection->jobs.items + selection->jobs.count;
    uint64_t id = (uint64_t)json_get_number(job, "id");

    for (visit->named = visit->named_end; visit->named < end && visit->named->job < id;)
        visit->named++;
    for (visit->named_end = visit->named; visit->named_end < end && visit->named_end->job == id;)
        visit->named_end++;
    selection->found++;
    if ((json_is_true(json_object_get(job, "step")) && selection->jobs.count == 0) ||
        !is_chosen(&selection->users, json_get_text(job, "user"), SIZE_MAX) ||
        !is_chosen(&selection->names, json_get_text(job, "name"), KEPT_OF_NAME))
        return;

    json_t *tasks = list_tasks(visit, job);
    bool is_together = is(job, "kind", "gang") || is(job, "kind", "farm");
    if (!is_together &&
        (json_is_true(json_object_get(job, "array")) || number_of(job, "tasks") > 1) &&
        json_array_size(tasks) > 0)
        visit_array(visit, job, tasks);
    else if (!names_tasks(visit))
        visit_as_one(visit, job, tasks);
    json_decref(tasks);
}

/* ---- Which jobs ---- */

static const char *only_item(const struct pack *list)
{
    return string_list_count(string_list_of(list)) == 1 ? (const char *)list->data : NULL;
}

static int list_ids(struct ask *ask, struct selection *selection, job_numbers *ids)
{
    struct job_cursor cursor = {.user = only_item(&selection->users),
                                .name = only_item(&selection->names),
                                .ended_too = selection->ended_too,
                                .since = selection->since};
    int status = selection->jobs.count == 0 ? ask_job_numbers(ask, cursor, 0, ids) : 0;

    array_sort(&selection->jobs, by_target);
    ARRAY_EACH (target, &selection->jobs)
        if (target->job > 0 && (ids->count == 0 || ids->items[ids->count - 1] != target->job))
            status |= array_push(ids, target->job);
    return status;
}

/* Only "no such job" may look as if the job had gone. Any other failure is an error. */
static void keep_answer(void *context, size_t index, json_t *answer, const struct error *error)
{
    struct visit *visit = context;

    visit->answers[index] = json_incref(answer);
    if (!answer && errno != ENOENT && !visit->failed)
        visit->failed = command_failed(error) != 0;
}

static void visit_some(struct visit *visit, const uint64_t *ids, size_t count)
{
    json_t *queries = json_array();
    struct error error;

    for (size_t i = 0; i < count; i++)
        json_append(&queries, ask_about("tasks", (struct target){.job = ids[i]}));
    if (client_query_each(visit->ask->socket, queries, keep_answer, visit, &error) < 0)
        visit->failed = command_failed(&error) != 0;
    for (size_t i = 0; i < count; i++) {
        if (visit->answers[i] && !visit->failed)
            visit_job(visit, visit->answers[i]);
        json_decref(visit->answers[i]);
        visit->answers[i] = NULL;
    }
    json_decref(queries);
}

int rows_visit(struct ask *ask, struct selection *selection, row_visitor *visitor, void *context)
{
    struct visit visit = {ask, selection, visitor, context, .named_end = selection->jobs.items};
    job_numbers ids = {0};

    visit.failed = ask_find(ask) < 0 || list_ids(ask, selection, &ids) < 0;
    for (size_t i = 0; i < ids.count && !visit.failed; i += JOBS_AT_ONCE)
        visit_some(&visit, ids.items + i, MIN(ids.count - i, JOBS_AT_ONCE));
    array_release(&ids);
    return visit.failed ? -1 : 0;
}
