#include "dispatcher/state/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double mean_task_seconds(const struct job *job)
{
    double seconds = 0, tasks = 0;

    TALLIES_EACH (tally, &job->tallies) {
        seconds += tally->task_seconds;
        tasks += tally->tasks;
    }
    return tasks > 0 ? seconds / tasks : NAN;
}

static void count_as_farm(Pb__JobSummary *summary, const struct job *job)
{
    const Pb__FarmCounts *farm = job->farm->latest;
    double seconds = 0, tasks = 0;

    for (size_t i = 0; i < farm->n_shares; i++) {
        seconds += farm->shares[i]->seconds;
        tasks += (double)farm->shares[i]->tasks;
    }
    summary->kind = "farm";
    summary->policy = farm->policy;
    summary->tasks = farm->tasks;
    summary->running = job_has_ended(job) ? 0 : farm->running;
    summary->succeeded = farm->succeeded;
    summary->failed = farm->failed;
    summary->cancelled = 0;
    summary->waiting = farm->tasks - summary->running - farm->succeeded - farm->failed;
    summary->retried = farm->repeated;
    summary->task_seconds = tasks > 0 ? seconds / tasks : NAN;
    summary->seconds_left = NAN;
}

/* For a gang that has failed with no other reason: the rank that was first to. NULL for lack of
 * memory. */
static const char *blame_rank(const struct job *job, struct arena *arena)
{
    const struct record *first = NULL, *launcher = NULL;
    char *reason = arena_alloc(arena, JOB_REASON_SIZE), outcome[TASK_OUTCOME_TEXT_SIZE];

    ARRAY_EACH (record, &job->tasks.records) {
        if (!first && record->node && !record->rank.follows &&
            record_shown_end(record).state == STATE_FAILED)
            first = record;
        if (record->index == 0 && record->rank.known && record->kind == RECORD_RESULT)
            launcher = record;
    }
    if (!reason || (!first && !launcher))
        return reason ? "" : NULL;
    if (first) {
        struct shown_end end = record_shown_end(first);

        snprintf(reason, JOB_REASON_SIZE, "rank %u failed on %s: %s",
                 first->rank.known ? first->rank.number : first->index, first->node->name,
                 task_outcome_text(end.outcome, end.code, outcome));
    } else {
        snprintf(reason, JOB_REASON_SIZE, "MPI's launcher ended it: %s",
                 task_outcome_text(launcher->outcome, launcher->code, outcome));
    }
    return reason;
}

Pb__JobSummary *job_summarize(const struct job *job, size_t most_command, struct arena *arena)
{
    static const char *const kinds[] = {
        [JOB_RUN] = "run", [JOB_BATCH] = "batch", [JOB_EVERYWHERE] = "exec", [JOB_GANG] = "gang"};
    const struct tasks *tasks = &job->tasks;
    Pb__JobSpec *spec = job_spec(job, arena);
    Pb__JobSummary *summary = arena_alloc(arena, sizeof *summary);

    if (!spec || !summary)
        return NULL;
    *summary = (Pb__JobSummary){MESSAGE(job_summary),
                                .id = job->id,
                                .name = job->name,
                                .user = job->user->name,
                                .command = spec->command[0] ? spec->command : job->name,
                                .command_cut = strlen(spec->command) > most_command,
                                .kind = kinds[job->terms.kind],
                                .state = job_state(job),
                                .reason = job_reason(job),
                                .policy = job->needs->policy,
                                .priority = job->terms.priority,
                                .cpus = job->needs->slots,
                                .memory = job->terms.memory,
                                .submitted = job->submitted,
                                .started = job->started,
                                .ended = job->ended,
                                .tasks = tasks->count,
                                .waiting = job_waiting(job),
                                .running = job_running(job),
                                .succeeded = tasks->shown_succeeded,
                                .failed = tasks->shown_failed,
                                .cancelled = tasks_cancelled(tasks),
                                .retried = tasks->records.count - tasks->succeeded - tasks->failed -
                                           tasks->requeued,
                                .requeued = tasks->requeued,
                                .may_rerun = job_kind_reruns(job->terms.kind, job->terms.flags),
                                .task_seconds = mean_task_seconds(job),
                                .seconds_left = job_has_ended(job) ? 0 : NAN};
    if (summary->command_cut)
        ((char *)spec->command)[most_command] = '\0'; /* the arena's own copy */

    struct use_total used = tasks->used;
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        use_total_add(&used, &attempt->use);
    summary->cpu_seconds = used.cpu_seconds;
    summary->peak_memory = used.peak_memory;
    summary->gpu_seconds = used.gpu_seconds;
    summary->peak_gpu_memory = used.peak_gpu_memory;
    if (job->farm)
        count_as_farm(summary, job);
    if (job->terms.kind == JOB_GANG && summary->state == JOB_FAILED && !summary->reason[0])
        summary->reason = blame_rank(job, arena);
    return summary->reason ? summary : NULL;
}

struct attempt_row row_of_record(const struct job *job, const struct record *record)
{
    return (struct attempt_row){.job = job->id,
                                .number = tasks_at(&job->tasks, record->index)->number,
                                .name = job->name,
                                .user = job->user->name,
                                .node = record->node ? record->node->name : "",
                                .everywhere = job->terms.kind == JOB_EVERYWHERE,
                                .may_rerun = job_kind_reruns(job->terms.kind, job->terms.flags),
                                .has_curve = record->curve,
                                .memory_limit = job->terms.memory,
                                .record = *record};
}

struct attempt_row row_of_attempt(const struct attempt *attempt)
{
    const struct job *job = attempt->job;
    struct attempt_row row =
        row_of_record(job, &(struct record){.node = attempt->node,
                                            .start = attempt->start,
                                            .seconds = (float)(job->state->now - attempt->since),
                                            .index = attempt->index,
                                            .use = attempt->use,
                                            .curve = attempt->curve,
                                            .placement = attempt->placement,
                                            .share = (float)attempt->share});

    row.running = true;
    return row;
}

bool row_is_notable(const struct attempt_row *row)
{
    return row->running || record_shown_end(&row->record).state != STATE_SUCCEEDED;
}

bool sampler_takes(struct sampler *sampler, bool notable, size_t weight)
{
    size_t total = sampler->total[notable], taken_first = notable ? 0 : sampler->total[true];
    size_t room = sampler->most > taken_first ? sampler->most - taken_first : 0;
    size_t before = sampler->seen[notable], after = sampler->seen[notable] += weight;

    return room >= total || after * room / total > before * room / total;
}
