#include "dispatcher/plan/review.h"

#include <inttypes.h>

#include "dispatcher/plan/allocation.h"
#include "dispatcher/plan/check.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/state/after.h"
#include "dispatcher/state/notify.h"
#include "dispatcher/state/settle.h"

enum step {
    NOTHING,
    STOP_DEPENDENT,
    NOTIFY,
    SKIP_TASK,
    CHECK_NODES,
    START_EXEC,
    GIVE_UP_REST,
    END_ALLOCATION,
    ABORT,
    END
};

static enum step next_step(const struct job *job)
{
    const struct job_turns *own = job_turns_if_any(job);
    bool exec = job->terms.kind == JOB_EVERYWHERE, stopped = job_is_stopped(job);

    if (job->phase == PHASE_BLOCKED)
        return job->failed_predecessor ? STOP_DEPENDENT : NOTHING;
    if (job_has_ended(job) || (job_is_recovering(job) && job->phase != PHASE_ABORTING))
        return NOTHING;
    if (notify_begin_is_due(job))
        return NOTIFY;
    if (job->phase == PHASE_ABORTING && job->unaborted > 0)
        return ABORT;
    if (allocation_is_over(job))
        return END_ALLOCATION;
    if (!stopped && own && own->found_unfit)
        return CHECK_NODES;
    if (!stopped && after_doomed_task(job) != TASKS_NONE)
        return SKIP_TASK;
    if (!stopped && exec && job->tasks.count == 0)
        return job_is_held_back(job) ? NOTHING : START_EXEC;
    if (!stopped && !job_is_movable(job) && !job->moving && job_is_restored(job) &&
        (job->started > 0 || exec) && (tasks_waiting(&job->tasks) > 0 || job->input == INPUT_OPEN))
        return GIVE_UP_REST;

    bool is_through = job->input != INPUT_OPEN && tasks_waiting(&job->tasks) == 0;
    return !job->attempts && (stopped || is_through) ? END : NOTHING;
}

bool review_is_due(const struct job *job)
{
    return next_step(job) != NOTHING;
}

/* Fails the tasks of a gang that left no trace after a restart. They had to start with the others,
 * so they cannot start now. */
static void give_up_rest(struct job *job)
{
    settle_close_input(job, false);
    for (uint32_t index = 0; index < job->tasks.count; index++)
        if (!tasks_at(&job->tasks, index)->done && tasks_at(&job->tasks, index)->copies == 0)
            settle_without_attempt(job, index, TASK_NODE_LOST);
}

static void check_nodes(struct job *job)
{
    struct error error;

    job->plan->own->found_unfit = false;
    if (check_still_possible(job, &error) < 0)
        settle_stop(job, JOB_UNRUNNABLE, false, "%s", error.text);
}

void review(struct job *job)
{
    if (next_step(job) == CHECK_NODES)
        check_nodes(job);

    switch (next_step(job)) {
    case STOP_DEPENDENT:
        settle_stop(job, JOB_UNRUNNABLE, false,
                    "job %" PRIu64 ", which it comes after, ended as %s", job->failed_predecessor,
                    job_state_name(job->predecessor_state));
        break;
    case NOTIFY:
        notify_begin(job);
        break;
    case SKIP_TASK:
        settle_without_attempt(job, after_doomed_task(job), TASK_SKIPPED);
        break;
    case START_EXEC:
        gang_start_everywhere(job);
        break;
    case GIVE_UP_REST:
        give_up_rest(job);
        break;
    case END_ALLOCATION:
        allocation_end(job);
        break;
    case ABORT:
        settle_abort_all(job, TASKS_NONE);
        break;
    case END:
        notify_end(job);
        job_emit(job,
                 &(Pb__JobEnded){MESSAGE(job_ended), .succeeded = job->tasks.succeeded,
                                 .failed = job->tasks.failed, .time_limit = job_time_limit(job)});
        break;
    default:
        break;
    }
}
