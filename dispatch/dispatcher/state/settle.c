#include "dispatcher/state/settle.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "control/control.h"

void settle_stop(struct job *job, enum job_state verdict, bool abort_running, const char *format,
                 ...)
{
    char reason[JOB_REASON_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    job_emit(job, &(Pb__Stopped){MESSAGE(stopped), .verdict = verdict, .abort = abort_running,
                                 .reason = reason});
}

static void check_halt(struct job *job)
{
    const struct job_terms *terms = &job->terms;
    const struct tasks *tasks = &job->tasks;
    bool on_success = terms->halt_on == HALT_ON_SUCCESS;
    bool on_failure = terms->halt_on == HALT_ON_FAILURE;
    uint32_t count = (on_failure ? 0 : tasks->succeeded) + (on_success ? 0 : tasks->failed);
    bool reached = terms->halt_percent > 0 ? job->input != INPUT_OPEN &&
                                                 100.0 * count >= terms->halt_percent * tasks->count
                                           : count >= terms->halt_count;

    if (terms->halt_when == HALT_NEVER || job_is_stopped(job) || count == 0 || !reached)
        return;
    settle_stop(job, on_success || tasks->failed == 0 ? JOB_DONE : JOB_FAILED,
                terms->halt_when == HALT_NOW, "halted after %u task%s %s", count,
                count == 1 ? "" : "s",
                on_success   ? "succeeded"
                : on_failure ? "failed"
                             : "ended");
}

void settle_close_input(struct job *job, bool cut_short)
{
    if (job_emit(job, &(Pb__InputClosed){MESSAGE(input_closed), .tasks = job->tasks.count,
                                         .cut_short = cut_short}))
        check_halt(job);
}

struct ending {
    enum task_outcome outcome;
    uint32_t code;
    enum record_kind kind;
    bool reported; /* by the worker, with all the output that is wanted */
};

static void add_record(const struct attempt *attempt, struct ending ending)
{
    struct job *job = attempt->job;
    bool has_output = ending.reported || job_is_live(job);
    Pb__Placement placement = placement_message(attempt->placement);
    Pb__Record record = {MESSAGE(record),
                         .index = attempt->index,
                         .start = attempt->start,
                         .seconds =
                             ending.reported ? attempt->seconds : job->state->now - attempt->since,
                         .outcome = ending.outcome,
                         .code = ending.code,
                         .kind = ending.kind,
                         .placement = &placement,
                         .place = attempt->place,
                         .output_size = has_output ? attempt->received[STREAM_OUTPUT] : 0,
                         .errors_size = has_output ? attempt->received[STREAM_ERRORS] : 0};

    state_emit(job->state, job, attempt->node, attempt->id, &record);
}

static void conclude(struct attempt *attempt, struct ending ending)
{
    struct job *job = attempt->job;
    uint32_t index = attempt->index;

    add_record(attempt, ending);
    if (ending.kind != RECORD_RESULT)
        return;
    for (struct attempt *copy = job->attempts, *following;
         copy && tasks_at(&job->tasks, index)->copies > 0; copy = following) {
        following = copy->job_next;
        if (copy->index == index)
            add_record(copy, (struct ending){.outcome = TASK_CANCELLED, .kind = RECORD_VOID});
    }
    check_halt(job);
}

static enum record_kind kind_of(const struct attempt *attempt, enum task_outcome outcome,
                                uint32_t code)
{
    const struct job *job = attempt->job;
    const struct task *task = attempt_task(attempt);

    if (task->done)
        return RECORD_VOID;
    if (task_succeeded(outcome, code) || attempt->aborted || !job_is_movable(job))
        return RECORD_RESULT;
    /* The first is a stale copy that was ended just before the head lost its record of that. */
    if (outcome == TASK_CANCELLED || task->copies > 1)
        return RECORD_VOID;
    return task->failures < job->terms.retries && !job_is_stopped(job) ? RECORD_FAILURE
                                                                       : RECORD_RESULT;
}

bool settle_would_count(const struct attempt *attempt, enum task_outcome outcome, uint32_t code)
{
    return kind_of(attempt, outcome, code) == RECORD_RESULT;
}

void settle_finished(struct attempt *attempt)
{
    struct ending ending = {attempt->outcome, attempt->code, .reported = true};

    if (attempt->output_failure) {
        ending.outcome = TASK_OUTPUT_LOST;
        ending.code = (uint32_t)attempt->output_failure;
    }
    ending.kind = kind_of(attempt, ending.outcome, ending.code);
    conclude(attempt, ending);
}

void settle_unstarted(struct attempt *attempt)
{
    const struct job *job = attempt->job;

    if (job->phase == PHASE_ABORTING || (!attempt->aborted && job_is_movable(job)))
        attempt_emit(attempt, &(Pb__Dropped){MESSAGE(dropped)});
    else if (attempt->aborted)
        conclude(attempt, (struct ending){.outcome = TASK_CANCELLED});
    else
        conclude(attempt, (struct ending){.outcome = TASK_NOT_STARTED, .code = ENODEV});
}

void settle_lost(struct attempt *attempt, bool death)
{
    const struct job *job = attempt->job;
    bool is_last_copy = attempt_task(attempt)->copies == 1;
    bool may_run_again =
        job_is_movable(job) && !job_is_stopped(job) && !(job->terms.flags & JOB_NO_RERUN);
    struct ending ending = {.outcome = TASK_NODE_LOST};

    if (attempt->stage == ATTEMPT_SENT_AHEAD) {
        settle_unstarted(attempt);
        return;
    }
    if (attempt->aborted)
        ending.outcome = TASK_CANCELLED;
    else if (death && is_last_copy && attempt_task(attempt)->deaths + 1 >= FATAL_DEATHS)
        ending.outcome = TASK_KILLS_WORKERS;
    else if (may_run_again || !is_last_copy)
        ending.kind = death ? RECORD_DEATH : RECORD_VOID;
    conclude(attempt, ending);
}

void settle_all_lost(struct node *node)
{
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        settle_lost(attempt, false);
    }
}

void settle_abort(struct attempt *attempt)
{
    attempt_emit(attempt, &(Pb__Abort){MESSAGE(abort)});
    if (!node_is_connected(attempt->node))
        settle_lost(attempt, false);
}

void settle_abort_all(struct job *job, uint32_t index)
{
    ARRAY(uint64_t) ids = {0};

    /* By id, since the end of one may be the end of another. */
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        if (!attempt->aborted && (index == TASKS_NONE || attempt->index == index))
            state_check(job->state, array_push(&ids, attempt->id) == 0);
    ARRAY_EACH (id, &ids) {
        struct attempt *attempt = attempts_find(job->state, *id);
        if (attempt)
            settle_abort(attempt);
    }
    array_release(&ids);
}

void settle_without_attempt(struct job *job, uint32_t index, enum task_outcome outcome)
{
    struct state *state = job->state;

    state_emit(state, job, NULL, state->last_attempt + 1,
               &(Pb__Record){MESSAGE(record), .index = index, .start = state->time,
                             .outcome = outcome, .kind = RECORD_RESULT});
    check_halt(job);
}
