#include "dispatcher/lifecycle.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/loop.h"
#include "dispatcher/briefing.h"
#include "dispatcher/claim.h"
#include "dispatcher/events.h"
#include "dispatcher/gang.h"
#include "dispatcher/groups.h"
#include "dispatcher/metrics.h"
#include "dispatcher/schedule.h"
#include "dispatcher/settle.h"
#include "dispatcher/store.h"
#include "dispatcher/watch.h"
#include "dispatcher/why.h"

static const double UNATTENDED_SECONDS = 60, STUCK_SECONDS = 1;

struct lifecycle {
    struct dispatcher *dispatcher;
    struct event *review;
    struct pack due; /* an array of job ids */
};

void lifecycle_review(struct job *job)
{
    struct lifecycle *lifecycle = job->dispatcher->lifecycle;

    if (job->under_review || job->ended)
        return;
    job->under_review = true;
    pack_raw(&lifecycle->due, &job->id, sizeof job->id);
    event_active(lifecycle->review, 0, 0);
}

void lifecycle_close_input(struct job *job, bool cut_short)
{
    if (job->input_closed)
        return;
    job->input_closed = true;
    job->input_cut_short = cut_short;
    event_input_closed(job);
    lifecycle_review(job);
    schedule_soon(job->dispatcher);
}

void lifecycle_stop(struct job *job, enum job_state verdict, bool abort_running, const char *format,
                    ...)
{
    va_list arguments;

    if (job->ended || (job->stopped && (job->aborting || !abort_running)))
        return;
    if (!job->stopped || verdict == JOB_CANCELLED) {
        job->verdict = verdict;
        va_start(arguments, format);
        vsnprintf(job->reason, sizeof job->reason, format, arguments);
        va_end(arguments);
    }
    job->stopped = true;
    job->aborting = abort_running;
    event_stopped(job);
    store_hurry(job->dispatcher->store);
    lifecycle_review(job);
}

void lifecycle_check_halt(struct job *job)
{
    const struct job_halt *halt = &job->spec.halt;
    const struct tasks *tasks = &job->tasks;
    bool on_success = halt->on == HALT_ON_SUCCESS, on_failure = halt->on == HALT_ON_FAILURE;
    uint32_t count = (on_failure ? 0 : tasks->succeeded) + (on_success ? 0 : tasks->failed);
    bool reached = halt->percent > 0
                       ? job->input_closed && 100.0 * count >= halt->percent * tasks->count
                       : count >= halt->count;

    if (halt->when == HALT_NEVER || job->stopped || count == 0 || !reached)
        return;
    lifecycle_stop(job, on_success || tasks->failed == 0 ? JOB_DONE : JOB_FAILED,
                   halt->when == HALT_NOW, "halted after %u task%s %s", count,
                   count == 1 ? "" : "s",
                   on_success   ? "succeeded"
                   : on_failure ? "failed"
                                : "ended");
}

/* A job that is forgotten had succeeded, or this one would have been stopped when it ended. */
static void check_earlier_jobs(struct job *job)
{
    job->blocked = false;
    STRING_LIST_EACH (number, job->spec.after) {
        struct job *earlier = jobs_find(job->dispatcher, strtoull(number, NULL, 10));

        if (earlier && earlier->ended && job_state(earlier) != JOB_DONE)
            lifecycle_stop(job, JOB_UNRUNNABLE, false, "job %s, which it comes after, ended as %s",
                           number, job_state_name(job_state(earlier)));
        if (earlier && !earlier->ended)
            job->blocked = earlier->awaited = true;
    }
    if (!job->blocked)
        schedule_soon(job->dispatcher);
}

static void abort_attempts(struct job *job)
{
    /* Ending one may end another, but only on a node that is away, so those go first. */
    for (struct attempt *attempt = job->attempts; attempt;) {
        if (attempt->node->link) {
            attempt = attempt->job_next;
        } else {
            settle_abort(attempt);
            attempt = job->attempts;
        }
    }
    for (struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        settle_abort(attempt);
}

/* Tasks that start together, and of which a restart has left no trace, cannot start later. */
static void give_up_stragglers(struct job *job)
{
    for (uint32_t index; (index = tasks_next_fresh(&job->tasks)) != TASKS_NONE && !job->stopped;)
        settle_without_attempt(job, index, TASK_NODE_LOST);
}

static void end(struct job *job)
{
    groups_conclude(job);
    claim_drop(job);
    briefing_withdraw(job);
    job_mark_ended(job, clock_wall());
    event_ended(job);
    metrics_note_job_ended(job);
    watch_wake(job);
    spool_close(&job->spool);
    if (!job->awaited)
        return;
    for (struct job *later = job->dispatcher->jobs.unfinished; later; later = later->next)
        if (later->blocked)
            lifecycle_review(later);
}

static void review(struct job *job)
{
    bool everywhere = job->spec.kind == JOB_EVERYWHERE;

    if (job->blocked)
        check_earlier_jobs(job);
    if (job_is_recovering(job) && !job->aborting)
        return;
    if (everywhere && !job->input_closed && !job->blocked && !job->stopped && !job->tasks.count)
        gang_start_everywhere(job);
    else if (job->restored && !job_is_movable(job) && (job->started || everywhere))
        give_up_stragglers(job);
    if (job->aborting)
        abort_attempts(job);

    bool is_through = job->input_closed && !job->blocked && tasks_waiting(&job->tasks) == 0;
    if (!job->attempts && (job->stopped || is_through))
        end(job);
}

static void on_review(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct lifecycle *lifecycle = context;

    for (size_t i = 0; i < lifecycle->due.size / sizeof(uint64_t); i++) {
        struct job *job = jobs_find(lifecycle->dispatcher, ((uint64_t *)lifecycle->due.data)[i]);

        if (!job || job->ended)
            continue;
        review(job);
        job->under_review = false;
    }
    pack_reset(&lifecycle->due);
}

static void check_attendance(struct job *job, double now)
{
    if (job->input_closed || job->sessions || job->spec.kind == JOB_EVERYWHERE)
        job->unattended_since = 0;
    else if (job->unattended_since == 0)
        job->unattended_since = now;
    else if (now - job->unattended_since > UNATTENDED_SECONDS)
        lifecycle_close_input(job, true);
}

static void check_stuck(struct job *job, double now)
{
    struct error why;

    if (job->attempts || !job->sessions || !schedule_is_candidate(job) || !why_stuck(job, &why)) {
        job->stuck_since = 0;
    } else if (job->stuck_since == 0) {
        job->stuck_since = now;
    } else if (job->stuck_since > 0 && now - job->stuck_since > STUCK_SECONDS) {
        job->stuck_since = -1;
        job_notice(job, "waiting: %s", why.text);
    }
}

void lifecycle_tick(struct dispatcher *dispatcher, double now)
{
    for (struct job *job = dispatcher->jobs.unfinished; job; job = job->next) {
        check_attendance(job, now);
        check_stuck(job, now);
        if (job->attempts)
            STINTS_EACH (stint, job)
                stint_sample(stint);
    }
}

struct lifecycle *lifecycle_create(struct dispatcher *dispatcher)
{
    struct lifecycle *lifecycle = calloc(1, sizeof *lifecycle);

    if (!lifecycle)
        return NULL;
    lifecycle->dispatcher = dispatcher;
    lifecycle->review = event_new(dispatcher->base, -1, 0, on_review, lifecycle);
    if (lifecycle->review)
        return lifecycle;
    free(lifecycle);
    return NULL;
}

void lifecycle_destroy(struct lifecycle *lifecycle)
{
    if (!lifecycle)
        return;
    loop_free_event(lifecycle->review);
    pack_release(&lifecycle->due);
    free(lifecycle);
}
