#include "dispatcher/details.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "control/template/template.h"
#include "dispatcher/attempt.h"
#include "dispatcher/listing.h"
#include "dispatcher/why.h"

/* An attempt that is to be listed: one that has ended, or one that runs, put in the same form. */
struct row {
    const struct job *job;
    struct record record;
    bool running;
};

static struct row row_of(const struct attempt *attempt)
{
    return (struct row){.job = attempt->job,
                        .running = true,
                        .record = {.start = attempt->start,
                                   .seconds = (float)(clock_monotonic() - attempt->since),
                                   .index = attempt->index,
                                   .node = attempt->node->index,
                                   .reason = attempt->reason}};
}

static bool has_succeeded(const struct record *record)
{
    return record->standing == STANDING_RESULT && task_succeeded(record->outcome, record->code);
}

static json_t *describe(const struct row *row)
{
    const struct job *job = row->job;
    const struct record *record = &row->record;
    char outcome[TASK_OUTCOME_TEXT_SIZE], why[POLICY_REASON_TEXT_SIZE];
    const char *state = row->running                          ? "running"
                        : record->standing != STANDING_RESULT ? "retried"
                        : has_succeeded(record)               ? "succeeded"
                                                              : "failed";

    task_outcome_text(record->outcome, record->code, outcome);
    /* clang-format off */
    return json_pack("{s:I, s:I, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:s}",
                     "job", (json_int_t)job->id,
                     "task", (json_int_t)tasks_at(&job->tasks, record->index)->number,
                     "name", json_of_text(job->name),
                     "user", json_of_text(job->user->name),
                     "node", nodes_name(job->dispatcher, record->node),
                     "state", state,
                     "start", json_of_number(record->start),
                     "seconds", json_of_number(round(record->seconds * 1e6) / 1e6),
                     "outcome", json_of_text(row->running ? NULL : outcome),
                     "why", why_placed(job, record->reason, why));
    /* clang-format on */
}

/* Picks at most `most` of the attempts in two sweeps, the first of which only counts them. Running
 * and failed ones come first, and each kind is thinned evenly. */
struct selection {
    const struct node *node; /* or NULL for all */
    double from, to;
    size_t most;
    bool counted;
    size_t total[2], seen[2]; /* of the notable, and of the rest */
    struct pack rows;
};

static bool is_chosen(struct selection *selection, const struct record *record, bool notable)
{
    if (record->node == TASKS_NONE || (selection->node && record->node != selection->node->index) ||
        record->start > selection->to || record->start + record->seconds < selection->from)
        return false;

    size_t *total = selection->total, kind = !notable;
    if (!selection->counted) {
        total[kind]++;
        return false;
    }

    size_t room = notable                      ? selection->most
                  : selection->most > total[0] ? selection->most - total[0]
                                               : 0;
    size_t seen = selection->seen[kind]++;
    return room >= total[kind] || (seen + 1) * room / total[kind] > seen * room / total[kind];
}

static void sweep(struct selection *selection, const struct job *job)
{
    if ((selection->node && !stint_find(job, selection->node)) || job->started > selection->to ||
        (job->ended && job->ended < selection->from))
        return;
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        struct row row = row_of(attempt);

        if (!attempt->ahead && is_chosen(selection, &row.record, true))
            pack_raw(&selection->rows, &row, sizeof row);
    }
    for (uint32_t i = 0; i < job->tasks.record_count; i++) {
        const struct record *record = tasks_record(&job->tasks, i);

        if (is_chosen(selection, record, !has_succeeded(record)))
            pack_raw(&selection->rows, &(struct row){job, *record, false}, sizeof(struct row));
    }
}

static int by_start(const void *left, const void *right)
{
    double a = ((const struct row *)left)->record.start;
    double b = ((const struct row *)right)->record.start;

    return (a > b) - (a < b);
}

static json_t *list_chosen(struct selection *selection)
{
    struct row *rows = (struct row *)selection->rows.data;
    size_t count = selection->rows.size / sizeof *rows;
    json_t *list = selection->rows.failed ? NULL : json_array();

    if (count > 0)
        qsort(rows, count, sizeof *rows, by_start);
    for (size_t i = 0; i < count; i++)
        json_append(&list, describe(&rows[i]));
    pack_release(&selection->rows);
    return list;
}

json_t *details_history(const struct node *node, double from, double to, size_t most_attempts)
{
    struct selection selection = {.node = node, .from = from, .to = to, .most = most_attempts};

    for (int round = 0; round < 2; round++, selection.counted = true)
        for (const struct job *job = node->dispatcher->jobs.by_id; job; job = job->hh.next)
            sweep(&selection, job);
    return list_chosen(&selection);
}

static json_t *describe_stint(const struct stint *stint)
{
    const struct sample *samples = (const struct sample *)stint->samples.data;
    json_t *list = json_array();

    for (size_t i = 0; i < stint->samples.size / sizeof *samples; i++)
        json_append(&list, json_pack("[oooo]", json_of_number(samples[i].time),
                                     json_of_number(round(samples[i].weight * 1e3) / 1e3),
                                     json_of_number(round(samples[i].foreign * 1e3) / 1e3),
                                     json_of_number(samples[i].used)));
    return json_pack("{s:s, s:i, s:i, s:i, s:o, s:o}", "name", stint->node->name, "slots",
                     stint->node->hello.slots, "tasks", stint->succeeded + stint->failed, "failed",
                     stint->failed, "seconds", json_of_number(stint->seconds), "samples", list);
}

json_t *details_of_job(const struct session *asker, const struct job *job, size_t most_attempts)
{
    struct selection selection = {.from = -INFINITY, .to = INFINITY, .most = most_attempts};
    json_t *nodes = json_array(), *details = listing_job(asker, job);

    STINTS_EACH (stint, job)
        if (stint->running > 0 || stint->seconds > 0)
            json_append(&nodes, describe_stint(stint));
    sweep(&selection, job);
    selection.counted = true;
    if (most_attempts > 0)
        sweep(&selection, job);

    json_t *more = json_pack("{s:o, s:o, s:I}", "nodes", nodes, "attempts", list_chosen(&selection),
                             "attempts_total",
                             (json_int_t)selection.total[0] + (json_int_t)selection.total[1]);
    if (json_object_update_new(details, more) == 0)
        return details;
    json_decref(details);
    return NULL;
}

static json_t *command_of(const struct session *asker, const struct attempt *attempt)
{
    const struct job *job = attempt->job;
    struct pack command = {0};

    if (!session_owns(asker, job))
        return json_null();

    bool expanded =
        !job->spec.script[0] &&
        template_expand(&(Pb__JobSpec){.command = job->spec.command,
                                       .script = job->spec.script,
                                       .flags = job->spec.flags},
                        tasks_arguments(&job->tasks, attempt->index),
                        tasks_at(&job->tasks, attempt->index)->number, &command, NULL) == 0;
    json_t *text = expanded ? json_of_bytes(command.data, command.size) : json_of_text(job->name);
    pack_release(&command);
    return text;
}

static json_t *describe_running(const struct session *asker, const struct attempt *attempt)
{
    struct row row = row_of(attempt);
    json_t *entry = describe(&row);

    json_object_set_new(entry, "pid", attempt->pid ? json_integer(attempt->pid) : json_null());
    json_object_set_new(entry, "cpus", json_integer(attempt->slots));
    json_object_set_new(entry, "command", command_of(asker, attempt));
    return entry;
}

json_t *details_running(const struct session *asker, const struct job *only)
{
    json_t *list = json_array();

    for (const struct job *job = asker->dispatcher->jobs.unfinished; job; job = job->next)
        for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
            if ((!only || job == only) && attempt->state == ATTEMPT_RUNNING)
                json_append(&list, describe_running(asker, attempt));
    return list;
}
