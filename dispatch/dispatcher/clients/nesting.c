/* Jobs that are started from inside a job, and tasks that wait for them. plan/loans.h has what
 * comes of that. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "control/control.h"
#include "control/job/files.h"
#include "dispatcher/clients/session.h"
#include "dispatcher/state/after.h"

static const struct attempt *find_host(const struct session *session, const Pb__JobSpec *spec,
                                       struct error *error)
{
    const struct job *job = jobs_find(session->clients->state, spec->within_job);

    if (job && session_check_owner(session, job, error) < 0)
        return NULL;
    if (job && strcmp(job->user->name, session->user) != 0) {
        error_set(error, EACCES, "job %" PRIu64 " belongs to %s", job->id, job->user->name);
        return NULL;
    }
    for (const struct attempt *each = job ? job->attempts : NULL; each; each = each->job_next)
        if (attempt_holds_room(each) && attempt_slots(each) > 0 &&
            (spec->within_task == CONTROL_NONE || attempt_task(each)->number == spec->within_task))
            return each;
    error_set(error, ESRCH, "job %" PRIu64 " has no such task running", spec->within_job);
    return NULL;
}

/* An allocation is stood for by its script, and a step with no slot of its own by its lender. */
static const struct attempt *lender_behind(const struct attempt *attempt)
{
    const struct attempt *lender = attempts_find(attempt->job->state, attempt->lender);

    if (lender && attempt->borrowed == 0)
        attempt = lender;
    if (attempt->job->terms.flags & JOB_ALLOCATION)
        for (const struct attempt *each = attempt->job->attempts; each; each = each->job_next)
            if (each->index == 0)
                return each;
    return attempt;
}

static uint32_t step_cpus_of(const struct job *job)
{
    struct arena arena = {0};
    const Pb__JobSpec *spec = job_spec(job, &arena);
    uint32_t cpus = spec ? job_spec_step_cpus(spec) : 0;

    arena_release(&arena);
    return cpus;
}

int nesting_settle(const struct session *session, Pb__JobSpec *spec, struct error *error)
{
    const struct attempt *parent =
        spec->within_job ? find_host(session, spec, error)
                         : attempts_find(session->clients->state, session->ticket_attempt);
    bool is_followed =
        (spec->kind == JOB_RUN || spec->kind == JOB_GANG) && !(spec->flags & JOB_DETACHED);

    spec->parent = 0;
    spec->flags &= ~(uint32_t)(JOB_NESTED | JOB_STEP);
    if (spec->within_job && !parent)
        return -1;
    if (parent && spec->kind != JOB_EVERYWHERE) {
        bool is_confined =
            spec->within_job || parent->job->terms.flags & (JOB_ALLOCATION | JOB_STEP);

        parent = lender_behind(parent);
        spec->parent = parent->id;
        spec->flags |= JOB_NESTED | (is_followed && is_confined ? JOB_STEP : 0);
    }
    if (parent && spec->flags & JOB_STEP && spec->cpus == 0 &&
        parent->job->terms.flags & JOB_ALLOCATION)
        spec->cpus = step_cpus_of(parent->job);
    if (!(spec->flags & JOB_STEP))
        spec->flags &= ~(uint32_t)JOB_OVERLAPS;
    else if (!files_need_courier(spec)) /* a script may well work in each node's own scratch */
        spec->folder_mark = spec->parent_mark = 0;
    return 0;
}

static void tell_of_wait(const struct session *session, bool begins)
{
    const struct attempt *attempt = attempts_find(session->clients->state, session->ticket_attempt);

    if (attempt)
        attempt_emit(lender_behind(attempt),
                     &(Pb__Awaiting){MESSAGE(awaiting), .job = session->job->id, .begins = begins});
}

int nesting_begin_wait(struct session *session, struct error *error)
{
    const struct job *own = jobs_find(session->clients->state, session->ticket_job);
    const struct job *job = session->job;

    if (!own || job_has_ended(job))
        return 0;
    if (job == own || after_is_dependent(job, own))
        return error_set(
            error, EDEADLK,
            "job %" PRIu64 " cannot end before this task has, so it cannot wait for it", job->id);
    session->awaits = true;
    tell_of_wait(session, true);
    return 0;
}

void nesting_end_wait(struct session *session)
{
    if (session->awaits)
        tell_of_wait(session, false);
    session->awaits = false;
}
