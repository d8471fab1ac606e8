#include "dispatcher/submit.h"

#include <errno.h>
#include <unistd.h>

#include "base/parse.h"
#include "control/control.h"
#include "dispatcher/events.h"
#include "dispatcher/fit.h"
#include "dispatcher/gang.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/metrics.h"
#include "dispatcher/schedule.h"
#include "dispatcher/store.h"

enum { MOST_UNFINISHED_JOBS = 10000 };

static void send_stored(struct dispatcher *dispatcher, uint64_t id, uint64_t tasks_and_closed)
{
    struct session *session = sessions_find(dispatcher->sessions, id);

    if (!session)
        return;

    session->send(session->link,
                  &(Pb__Stored){MESSAGE(stored), .tasks = (uint32_t)(tasks_and_closed >> 1),
                                .input_closed = tasks_and_closed & 1});
}

static void confirm_input(const struct session *session)
{
    const struct job *job = session->job;
    struct store *store = session->dispatcher->store;

    store_after_commit(store, send_stored, session->id,
                       (uint64_t)job->tasks.count << 1 | job->input_closed);
    if (job->spec.kind == JOB_BATCH && job->input_closed)
        store_hurry(store);
}

static void accept_job(struct session *session, struct job *job, bool describe)
{
    struct arena arena = {0};
    Pb__JobSpec *spec = describe ? held_describe(job->packed_spec, job->packed_size, &arena) : NULL;

    if (spec)
        spec->environment.len = 0;
    session->send(session->link,
                  &(Pb__Accepted){MESSAGE(accepted), .job = job->id, .tasks = job->tasks.count,
                                  .input_closed = job->input_closed, .spec = spec});
    arena_release(&arena);
    session_join_job(session, job);
}

void submit_abandon(struct session *session)
{
    char path[PATH_MAX];

    if (!session->staging)
        return;
    if (session->staged > 0 && spool_path(&session->staging->spool, path, NULL) == 0)
        unlink(path);
    job_destroy(session->staging);
    session->staging = NULL;
}

/* A client that reconnects submits the same token. */
static int rejoin(struct session *session, const struct job *known, struct error *error)
{
    struct job *job = session_find_own_job(session, known->id, error);

    if (!job)
        return -1;
    submit_abandon(session);
    accept_job(session, job, false);
    confirm_input(session);
    return 0;
}

static int enlist_if_staged(struct session *session, struct error *error)
{
    struct job *job = session->staging;
    const struct job *known = jobs_find_token(session->dispatcher, job->spec.token);

    if (known)
        return rejoin(session, known, error);
    if (session->staged < held_staged_size(&job->spec))
        return 0;
    if (job_enlist(job, error) < 0)
        return -1;
    session->staging = NULL;
    event_submitted(job);
    metrics_note_job(job);
    lifecycle_review(job);
    accept_job(session, job, false);
    return 0;
}

static int check_earlier_jobs(const struct job *job, struct error *error)
{
    STRING_LIST_EACH (number, job->spec.after) {
        long long id;

        if (parse_integer(number, 1, LLONG_MAX, &id, error) < 0 ||
            !jobs_look_up(job->dispatcher, (uint64_t)id, error))
            return error_prefix(error, "--after: ");
    }
    return 0;
}

static int check_new_job(const struct job *job, struct error *error)
{
    const struct dispatcher *dispatcher = job->dispatcher;
    const char *failure = store_failure(dispatcher->store);

    if (failure)
        return error_set(error, EIO, "the head cannot keep its journal: %s", failure);
    if (dispatcher->jobs.unfinished_count >= MOST_UNFINISHED_JOBS)
        return error_set(error, EDQUOT,
                         "%d jobs are unfinished, which is the limit; one job with "
                         "many tasks, as from --array, takes far less",
                         MOST_UNFINISHED_JOBS);
    if (held_staged_size(&job->spec) > dispatcher->settings->output_quota)
        return error_set(error, EFBIG, "the staged files are over the head's limit of %llu MiB",
                         (unsigned long long)dispatcher->settings->output_quota >> 20);
    if (check_earlier_jobs(job, error) < 0)
        return -1;
    return job->spec.kind == JOB_EVERYWHERE && !job->needs.chooses_nodes
               ? 0
               : fit_check_possible(job, false, error);
}

static int take_submit(struct session *session, const Pb__Frame *frame, struct error *error)
{
    struct dispatcher *dispatcher = session->dispatcher;
    struct pack spec = {0};

    if (session->trust == TRUST_TASK)
        return error_set(error, EACCES, "a task may act for its own job only");
    if (session->trust == TRUST_NONE)
        return error_set(error, EACCES,
                         "%s is not a submit host; submit on the head, or start the head with "
                         "--submit-host %s",
                         session->node->name, session->node->name);
    if (job_spec_check(frame->submit->spec, error) < 0)
        return -1;
    held_pack_spec(&spec, frame->submit->spec);
    session->staging = job_create(dispatcher, dispatcher->jobs.last_id + 1, session->user,
                                  spec.data, spec.size, error);
    pack_release(&spec);
    if (!session->staging)
        return -1;
    if (!jobs_find_token(dispatcher, session->staging->spec.token)) {
        if (check_new_job(session->staging, error) < 0)
            return -1;
        dispatcher->jobs.last_id++;
    }
    return enlist_if_staged(session, error);
}

static int take_staged(struct session *session, const Pb__Frame *frame, struct error *error)
{
    struct job *job = session->staging;
    size_t size = frame->files->data.len;
    const uint8_t *bytes = frame->files->data.data;

    if (!job || size == 0)
        return 0; /* sent again, for a job that has its files */
    if (size > held_staged_size(&job->spec) - session->staged)
        return error_set(error, EPROTO, "the staged files are longer than the job says");
    session->staged += size;
    if (spool_write(&job->spool, session->staged - size, bytes, size) < 0)
        return error_system(error, "the head cannot keep the staged files");
    return enlist_if_staged(session, error);
}

static int take_attach(struct session *session, const Pb__Frame *frame, struct error *error)
{
    struct job *job = session_find_own_job(session, frame->attach->job, error);

    if (!job)
        return -1;
    accept_job(session, job, true);
    return 0;
}

static int take_tasks(struct session *session, const Pb__Frame *frame, struct error *error)
{
    struct job *job = session->job;
    uint32_t before = job->tasks.count;

    if (job->input_cut_short)
        return error_set(error, EPIPE, "job %llu went on without the rest of its input",
                         (unsigned long long)job->id);
    if (job->input_closed || job->stopped || job->spec.kind == JOB_EVERYWHERE)
        return 0;

    struct pack packed = {0};
    pack_u32(&packed, frame->tasks->first);
    pack_u32(&packed, (uint32_t)frame->tasks->n_tasks);
    for (size_t i = 0; i < frame->tasks->n_tasks; i++) {
        const Pb__Task *task = frame->tasks->tasks[i];

        pack_u32(&packed, task->number);
        pack_bytes(&packed, task->arguments.data, task->arguments.len);
    }

    struct unpack body = unpack_from(packed.data, packed.size);
    int failure = tasks_unpack(&job->tasks, &body) < 0 ? errno : 0;
    pack_release(&packed);
    if (job->tasks.count > before)
        event_tasks_added(job, before);
    if (failure == E2BIG)
        lifecycle_stop(job, JOB_UNRUNNABLE, false,
                       "a job may have %d tasks, each with %d kiB of arguments", JOB_MAX_TASKS,
                       JOB_MAX_ARGUMENTS_SIZE >> 10);
    else if (failure)
        return error_set(error, failure, "the head cannot take the tasks: %s", strerror(failure));
    confirm_input(session);
    schedule_soon(job->dispatcher);
    return 0;
}

static void take_close(struct session *session)
{
    struct job *job = session->job;
    struct error error;

    if (job->spec.kind == JOB_EVERYWHERE)
        return;
    if (job->spec.kind == JOB_GANG && !job->input_closed && gang_check_possible(job, &error) < 0)
        lifecycle_stop(job, JOB_UNRUNNABLE, false, "%s", error.text);
    lifecycle_close_input(job, false);
    lifecycle_check_halt(job);
    confirm_input(session);
}

int submit_take_frame(struct session *session, const Pb__Frame *frame, struct error *error)
{
    if (frame->kind_case == PB__FRAME__KIND_FILES)
        return take_staged(session, frame, error);
    if (frame->kind_case == PB__FRAME__KIND_SUBMIT || frame->kind_case == PB__FRAME__KIND_ATTACH) {
        if (session->job || session->staging)
            return error_set(error, EPROTO, "a connection has one job at most");
        return (frame->kind_case == PB__FRAME__KIND_SUBMIT ? take_submit
                                                           : take_attach)(session, frame, error);
    }
    if (!session->job)
        return error_set(error, EPROTO, "this connection has no job yet");
    if (frame->kind_case == PB__FRAME__KIND_TASKS)
        return take_tasks(session, frame, error);
    if (frame->kind_case == PB__FRAME__KIND_CLOSE_INPUT)
        take_close(session);
    else
        lifecycle_stop(session->job, JOB_CANCELLED, true, "cancelled by %s", session->user);
    return 0;
}
