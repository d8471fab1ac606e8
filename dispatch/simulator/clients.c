/* Submissions, and the history of what became of them. */
#include <math.h>

#include "dispatcher/state/after.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/state/submission.h"
#include "simulator/internal.h"

const struct job_history *simulator_history(const struct simulator *simulator, uint64_t job)
{
    return &simulator->history.items[job - 1];
}

void history_note(struct simulator *simulator, const struct change *change)
{
    const struct job *job = change->job;
    struct job_history *history = job ? &simulator->history.items[job->id - 1] : NULL;
    unsigned kind = change->event->kind_case;

    if (history && kind == PB__EVENT__KIND_ASSIGNED && isnan(history->started))
        history->started = job->state->now;
    if (!history || kind != PB__EVENT__KIND_JOB_ENDED)
        return;
    history->ended = job->state->now;
    history->verdict = job->verdict;
    history->succeeded = job->tasks.succeeded;
    history->failed = job->tasks.failed;
    simulator->unfinished--;
    if (!simulator->settings.keeps_ended_jobs)
        state_check(job->state, array_push(&simulator->ended, job->id) == 0);
}

void history_take_ended(struct simulator *simulator)
{
    size_t kept = 0;

    ARRAY_EACH (id, &simulator->ended) {
        struct job *job = jobs_find(simulator->state, *id);

        if (after_has_followers(job))
            simulator->ended.items[kept++] = *id;
        else
            job_emit(job, &(Pb__Archived){MESSAGE(archived)});
    }
    simulator->ended.count = kept;
}

static int check(struct state *state, const Pb__Submitted *submitted, struct error *error)
{
    struct job *imagined = job_create(state, 0, submitted, error);
    int status = imagined ? plan_check(imagined, error) : -1;

    job_destroy(imagined);
    return status;
}

/* This history has no tasks, so an ended job counts as a whole for its followers too. */
static void name_failed_predecessor(const struct simulator *simulator, Pb__Submitted *submitted)
{
    for (size_t i = 0; i < job_spec_count_dependencies(submitted->spec); i++) {
        struct dependency dependency = job_spec_dependency(submitted->spec, i);
        enum job_state verdict = simulator_history(simulator, dependency.job)->verdict;

        if (verdict >= JOB_DONE && !after_is_met(dependency.on, verdict)) {
            submitted->failed_predecessor = dependency.job;
            submitted->predecessor_state = verdict;
        }
    }
}

static void give_input(const struct simulator_settings *settings, struct job *job, uint32_t tasks)
{
    struct error error;

    for (uint32_t index = 0; index < tasks; index++) {
        Pb__Task *task = &(Pb__Task){MESSAGE(task), .number = index + 1};

        if (settings->size)
            task->size = settings->size(settings->context, job->id, index);
        job_emit(job, &(Pb__Tasks){MESSAGE(tasks), .first = index, .n_tasks = 1, .tasks = &task});
    }
    if (job->terms.kind == JOB_GANG && plan_check_gang(job, &error) < 0)
        settle_stop(job, JOB_UNRUNNABLE, false, "%s", error.text);
    settle_close_input(job, false);
}

uint64_t simulator_submit(struct simulator *simulator, const char *user, Pb__JobSpec spec,
                          uint32_t tasks, struct error *error)
{
    struct state *state = simulator->state;
    uint64_t id = simulator->history.count + 1;
    Pb__Submitted submitted = {MESSAGE(submitted), .user = user, .spec = &spec};
    struct job_history history = {.submitted = state->now, .started = NAN, .ended = NAN};

    spec.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__job_spec__descriptor);
    spec.token = id;
    spec.folder = "/";
    spec.command = spec.command ? spec.command : "task";
    name_failed_predecessor(simulator, &submitted);
    if (check(state, &submitted, error) < 0)
        return 0;

    struct job *job = state_check(state, array_push(&simulator->history, history) == 0)
                          ? submission_enter(state, id, submitted)
                          : NULL;
    if (!job) {
        error_no_memory(error);
        return 0;
    }
    simulator->unfinished++;
    if (spec.kind != JOB_EVERYWHERE)
        give_input(&simulator->settings, job, tasks);
    return id;
}
