#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "dispatcher/state/after.h"
#include "dispatcher/state/apply.h"
#include "dispatcher/state/environment.h"

enum { MOST_NOTICE_BYTES = 64 << 10, MOST_SAMPLES = 256 };

void job_count_bytes(struct job *job, int64_t held, int64_t output)
{
    job->held_bytes += held;
    job->user->held_bytes += held;
    job->output += output;
    job->user->output += output;
}

static char *keep_reason(struct state *state, const char *text)
{
    char *copy = strndup(text, JOB_REASON_SIZE);

    state_check(state, copy);
    return copy;
}

/* ---- From submission to the start ---- */

bool apply_submitted(struct state *state, struct change *change)
{
    const Pb__Submitted *submitted = change->event->submitted;
    struct environment *environment = environments_find(state, submitted->environment);

    if (change->job || change->event->job == 0 || !submitted->spec ||
        (submitted->environment && !environment))
        return false;

    struct job *job = job_create(state, change->event->job, submitted, NULL);
    if (!job) {
        state_check(state, errno != ENOMEM);
        return false;
    }
    job->submitted = change->event->time;
    after_note_submitted(job, submitted);
    if (!state_check(state, job_index_add(&state->jobs.all, job) == 0)) {
        job_destroy(job);
        return false;
    }
    job->environment = environment;
    if (environment)
        environment->jobs++;

    size_t own_environment = environment && environment->jobs == 1 ? environment->size : 0;
    job_count_bytes(job, (int64_t)(sizeof *job + job->spec_size + own_environment),
                    (int64_t)job->terms.staged_size);
    job->user->unfinished++;
    job->user->execs += job->terms.kind == JOB_EVERYWHERE;
    change->job = job;
    return state_check(state, token_table_add(&state->jobs.by_token, job) == 0 &&
                                  job_index_add(&job->user->jobs, job) == 0);
}

/* A gang gains tasks after its input is closed, when it spawns ranks. */
bool apply_tasks(struct state *state, struct change *change)
{
    const Pb__Tasks *tasks = change->event->tasks;
    struct job *job = change->job;
    uint32_t before = job->tasks.count;

    if (job_has_ended(job) || tasks->first > before ||
        tasks->first + tasks->n_tasks > JOB_MAX_TASKS)
        return false;
    for (size_t i = before - tasks->first; i < tasks->n_tasks; i++) {
        struct string_list arguments = message_strings(tasks->tasks[i]->arguments);

        if (!state_check(state, tasks_add(&job->tasks, tasks->tasks[i]->number, arguments,
                                          tasks->tasks[i]->size) == 0))
            return false;
        job_count_bytes(job, (int64_t)(sizeof(struct task) + arguments.size), 0);
        after_note_task(job, job->tasks.count - 1);
    }
    job->has_grown |= job->input != INPUT_OPEN && job->started > 0 && job->tasks.count > before;
    return job->tasks.count > before;
}

bool apply_input_closed(struct state *state UNUSED, struct change *change)
{
    const Pb__InputClosed *closed = change->event->input_closed;
    struct job *job = change->job;

    if (job->input != INPUT_OPEN || job_has_ended(job) || closed->tasks != job->tasks.count)
        return false;
    job->input = closed->cut_short ? INPUT_CUT_SHORT : INPUT_CLOSED;
    return true;
}

bool apply_hold(struct state *state UNUSED, struct change *change)
{
    uint32_t hold = change->event->hold->hold;

    if (job_has_ended(change->job) || hold > HOLD_BY_ADMIN || hold == change->job->hold)
        return false;
    change->job->hold = hold;
    return true;
}

bool apply_modified(struct state *state, struct change *change)
{
    struct job *job = change->job;
    int64_t freed = job_is_modified(job) ? job->spec_size : 0;

    if (job_has_ended(job) || !change->event->modified->spec)
        return false;
    if (!(change->former_needs = job_modify(job, change->event->modified->spec))) {
        state_check(state, errno != ENOMEM);
        return false;
    }
    job_count_bytes(job, job->spec_size - freed, 0);
    return true;
}

void job_note_start(struct job *job, double time)
{
    if (job->phase < PHASE_RUNNING)
        job->phase = PHASE_RUNNING;
    if (job->started == 0) {
        job->user->running++;
        state_check(job->state, job_index_add(&job->state->jobs.running, job) == 0);
    }
    if (job->started == 0 || time < job->started)
        job->started = time > 0 ? time : 1;
}

/* ---- Its dealings with nodes, and what it tells its user ---- */

static struct tally *tally_of(const struct change *change)
{
    return job_has_ended(change->job) ? NULL
                                      : tallies_find_or_add(&change->job->tallies, change->node);
}

bool apply_briefed(struct state *state UNUSED, struct change *change)
{
    struct tally *tally = tally_of(change);

    if (!tally || tally_is_briefed(tally) || !node_is_connected(change->node))
        return false;
    tally->briefed = change->node->connection;
    tally->ready = false;
    if (tally->unfit_for_now) {
        free(tally->why_unfit);
        tally->why_unfit = NULL;
    }
    return true;
}

bool apply_prepared(struct state *state, struct change *change)
{
    const char *why = text_of(change->event->prepared->why_unfit);
    struct tally *tally = tally_of(change);

    if (!tally || (tally->why_unfit && !tally->unfit_for_now))
        return false;
    tally->ready = !why[0];
    tally->copies = change->event->prepared->copies;
    free(tally->why_unfit);
    tally->why_unfit = why[0] ? keep_reason(state, why) : NULL;
    tally->unfit_for_now = change->event->prepared->for_now;
    node_changed(change->node);
    return true;
}

bool apply_sample(struct state *state, struct change *change)
{
    const Pb__LoadSample *sample = change->event->sample;
    struct tally *tally = tally_of(change);

    if (!tally || (tally->samples.count > 0 &&
                   change->event->time < tally->samples.items[tally->samples.count - 1].time))
        return false;
    if (tally->samples.count == MOST_SAMPLES) {
        tally->samples.count = MOST_SAMPLES / 2;
        for (size_t i = 0; i < tally->samples.count; i++)
            tally->samples.items[i] = tally->samples.items[2 * i];
    }
    tally->slots = sample->slots;

    struct load_sample added = {change->event->time, sample->weight, sample->foreign, sample->used};
    return state_check(state, array_push(&tally->samples, added) == 0);
}

bool apply_notice(struct state *state, struct change *change)
{
    const char *text = text_of(change->event->notice->text);
    struct job *job = change->job;
    size_t before = job->notices.count, size = strlen(text) + 1;

    if (before > MOST_NOTICE_BYTES || job_has_ended(job) ||
        !state_check(state, array_extend(&job->notices, before + size) == 0))
        return false;
    memcpy(job->notices.items + before, text, size);
    return true;
}

bool apply_notified(struct state *state UNUSED, struct change *change)
{
    if (job_has_ended(change->job))
        return false;
    change->job->notified |= change->event->notified->on & NOTIFY_ALL;
    return true;
}

bool apply_farm(struct state *state, struct change *change)
{
    struct job *job = change->job;

    if (job_has_ended(job))
        return false;

    Pb__FarmCounts *copy = message_clone(change->event->farm);
    if (!state_check(state, copy) ||
        (!job->farm && !(job->farm = state_alloc(state, sizeof *job->farm)))) {
        message_free(copy);
        return false;
    }
    message_free(job->farm->latest);
    job->farm->latest = copy;
    return true;
}

/* ---- The end ---- */

/* The first verdict stands, unless a later one is a cancel. */
bool apply_stopped(struct state *state, struct change *change)
{
    const Pb__Stopped *stopped = change->event->stopped;
    enum job_phase phase = stopped->abort ? PHASE_ABORTING : PHASE_STOPPING;
    struct job *job = change->job;

    if (job->phase >= phase || stopped->verdict < JOB_DONE || stopped->verdict > JOB_UNRUNNABLE)
        return false;
    if (!job_is_stopped(job) || stopped->verdict == JOB_CANCELLED) {
        job->verdict = stopped->verdict;
        free(job->reason);
        job->reason = keep_reason(state, text_of(stopped->reason));
    }
    job->phase = phase;
    return true;
}

static void leave_unfinished(struct job *job)
{
    struct user *user = job->user;

    attempts_drop_all_of(job);
    after_stop_following(job);
    job_index_remove(&job->state->jobs.running, job);
    user->unfinished--;
    user->running -= job->started > 0;
    user->execs -= job->terms.kind == JOB_EVERYWHERE;
    job_count_bytes(job, -(int64_t)job->held_bytes, 0);
}

/* From here on nothing changes the job but Collected, so another thread may read it. */
bool apply_job_ended(struct state *state, struct change *change)
{
    const Pb__JobEnded *ended = change->event->job_ended;
    struct job *job = change->job;
    const struct tasks *tasks = &job->tasks;
    bool complete = job->input != INPUT_OPEN && tasks->succeeded + tasks->failed == tasks->count;

    if (job_has_ended(job) || ended->succeeded != tasks->succeeded ||
        ended->failed != tasks->failed || !(complete || job_is_stopped(job)))
        return false;
    job->verdict = job_verdict(job);
    leave_unfinished(job);
    job->phase = PHASE_ENDED;
    job->ended = change->event->time;
    job->last_time_limit = ended->time_limit;
    job->output_gone = ended->output_gone;
    tallies_sort(&job->tallies); /* the order in which nodes were told of it is not journalled */
    if (ended->started > 0)
        job->started = ended->started;
    after_note_ended(job);
    return state_check(state, job_index_add(&state->jobs.ended, job) == 0);
}

bool apply_collected(struct state *state UNUSED, struct change *change)
{
    change->job->collected = true;
    return true;
}

/* The job has ended, unless the journal has lost that. */
bool apply_archived(struct state *state, struct change *change)
{
    struct job *job = change->job;

    if (!job_has_ended(job))
        leave_unfinished(job);
    job_count_bytes(job, 0, -(int64_t)job->output);
    job_index_remove(&state->jobs.all, job);
    job_index_remove(&state->jobs.ended, job);
    job_index_remove(&job->user->jobs, job);
    token_table_remove(&state->jobs.by_token, job);
    return true;
}

bool apply_coordinated(struct state *state, struct change *change)
{
    struct job *job = change->job;
    Pb__Coordinated *copy = job_has_ended(job) ? NULL : message_clone(change->event->coordinated);

    if (job_has_ended(job) || !state_check(state, copy))
        return false;
    message_free(job->coordinated);
    job->coordinated = copy;
    return true;
}
