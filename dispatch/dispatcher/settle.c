#include "dispatcher/settle.h"

#include <errno.h>

#include "base/clock.h"
#include "dispatcher/events.h"
#include "dispatcher/faults.h"
#include "dispatcher/groups.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/store.h"
#include "dispatcher/watch.h"

static void send_release(struct dispatcher *dispatcher, uint64_t node, uint64_t attempt)
{
    const struct node *to = nodes_at(dispatcher, node);

    if (to->link)
        to->send(to->link, &(Pb__Release){MESSAGE(release), .attempt = attempt});
}

static void release_when_safe(const struct node *node, uint64_t attempt)
{
    store_after_commit(node->dispatcher->store, send_release, node->index, attempt);
}

void settle_disown(struct node *node, uint64_t attempt)
{
    if (node->link)
        node->send(node->link, &(Pb__Abort){MESSAGE(abort), .attempt = attempt});
    release_when_safe(node, attempt);
}

static const struct task *task_of(const struct attempt *attempt)
{
    return tasks_at(&attempt->job->tasks, attempt->index);
}

static void add_record(struct job *job, const struct record *record)
{
    if (job_add_record(job, record) < 0) {
        lifecycle_stop(job, JOB_FAILED, true, "the head ran out of memory");
        return;
    }
    event_record(job, record);
    if (record->standing == STANDING_RESULT) {
        groups_note_result(job, record);
        lifecycle_check_halt(job);
        watch_wake(job);
    }
}

static void record_and_destroy(struct attempt *attempt, enum standing standing)
{
    struct job *job = attempt->job;

    add_record(job, &(struct record){.attempt = attempt->id,
                                     .output = attempt->output,
                                     .sizes = {attempt->received[0], attempt->received[1]},
                                     .start = attempt->start,
                                     .seconds = (float)attempt->end.seconds,
                                     .index = attempt->index,
                                     .node = attempt->node->index,
                                     .code = attempt->end.code,
                                     .reason = attempt->reason,
                                     .outcome = attempt->end.outcome,
                                     .standing = standing});
    attempt_destroy(attempt);
    if (!job->attempts)
        lifecycle_review(job);
}

static void end_unreported(struct attempt *attempt, enum task_outcome outcome)
{
    attempt->end =
        (struct wire_finished){.outcome = outcome, .seconds = clock_monotonic() - attempt->since};
    if (!(attempt->job->spec.flags & JOB_LIVE))
        attempt->received[0] = attempt->received[1] = 0;
}

static void conclude(struct attempt *attempt, enum standing standing)
{
    struct job *job = attempt->job;
    uint32_t index = attempt->index;
    bool overtakes = standing == STANDING_RESULT && task_of(attempt)->copies > 1;

    record_and_destroy(attempt, standing);
    for (struct attempt *copy = job->attempts, *following; overtakes && copy; copy = following) {
        following = copy->job_next;
        if (copy->index == index) {
            settle_disown(copy->node, copy->id);
            end_unreported(copy, TASK_CANCELLED);
            record_and_destroy(copy, STANDING_VOID);
        }
    }
}

static enum standing standing_of(const struct attempt *attempt)
{
    const struct job *job = attempt->job;
    const struct task *task = task_of(attempt);

    if (task->done)
        return STANDING_VOID;
    if (task_succeeded(attempt->end.outcome, attempt->end.code) || attempt->aborted ||
        !job_is_movable(job))
        return STANDING_RESULT;
    /* The first is a stale copy that was ended just before the head lost its record of that. */
    if (attempt->end.outcome == TASK_CANCELLED || task->copies > 1)
        return STANDING_VOID;
    return task->failures < job->spec.retries && !job->stopped ? STANDING_FAILURE : STANDING_RESULT;
}

bool settle_would_count(const struct attempt *attempt)
{
    return standing_of(attempt) == STANDING_RESULT;
}

void settle_finished(struct attempt *attempt)
{
    release_when_safe(attempt->node, attempt->id);
    faults_note_end(attempt);
    conclude(attempt, standing_of(attempt));
}

void settle_unstarted(struct attempt *attempt)
{
    struct job *job = attempt->job;

    if (!job->aborting && (attempt->aborted || !job_is_movable(job))) {
        end_unreported(attempt, attempt->aborted ? TASK_CANCELLED : TASK_NOT_STARTED);
        attempt->end.code = attempt->aborted ? 0 : ENODEV;
        conclude(attempt, STANDING_RESULT);
        return;
    }
    if (attempt->journalled)
        event_attempt_dropped(attempt);
    attempt_destroy(attempt);
    lifecycle_review(job);
}

void settle_lost(struct attempt *attempt, bool death)
{
    const struct job *job = attempt->job;
    bool is_last_copy = task_of(attempt)->copies == 1;

    if (attempt->ahead) {
        settle_unstarted(attempt);
        return;
    }
    end_unreported(attempt, TASK_NODE_LOST);
    if (attempt->aborted)
        attempt->end.outcome = TASK_CANCELLED;
    else if (death && is_last_copy && task_of(attempt)->deaths + 1 >= FATAL_DEATHS)
        attempt->end.outcome = TASK_KILLS_WORKERS;

    bool may_run_again = job_is_movable(job) && !job->stopped && !(job->spec.flags & JOB_NO_RERUN);
    if (attempt->end.outcome != TASK_NODE_LOST || (is_last_copy && !may_run_again))
        conclude(attempt, STANDING_RESULT);
    else
        conclude(attempt, death ? STANDING_DEATH : STANDING_VOID);
}

void settle_abort(struct attempt *attempt)
{
    bool is_news = !attempt->aborted;

    attempt->aborted = true;
    if (!attempt->node->link) {
        settle_lost(attempt, false);
    } else if (is_news) {
        attempt->node->send(attempt->node->link,
                            &(Pb__Abort){MESSAGE(abort), .attempt = attempt->id});
        if (!attempt->job->aborting)
            event_attempt_started(attempt);
    }
}

void settle_without_attempt(struct job *job, uint32_t index, enum task_outcome outcome)
{
    add_record(job, &(struct record){.attempt = ++job->dispatcher->last_attempt,
                                     .start = clock_wall(),
                                     .index = index,
                                     .node = TASKS_NONE,
                                     .outcome = outcome,
                                     .standing = STANDING_RESULT});
    lifecycle_review(job);
}
