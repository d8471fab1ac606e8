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

    struct pack *body = link_begin(session->link, CONTROL_STORED);
    pack_u32(body, (uint32_t)(tasks_and_closed >> 1));
    pack_u8(body, tasks_and_closed & 1);
    link_end(session->link);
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
    struct pack *body = link_begin(session->link, CONTROL_ACCEPTED);
    struct pack packed = {0};

    if (describe) {
        struct job_spec spec = job->spec;

        spec.environment.size = 0;
        job_spec_pack(&packed, &spec);
    }
    pack_u64(body, job->id);
    pack_u32(body, job->tasks.count);
    pack_u8(body, job->input_closed);
    pack_bytes(body, packed.data, packed.size);
    link_end(session->link);
    pack_release(&packed);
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
    if (session->staged < job_spec_staged_size(&job->spec))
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
    if (job_spec_staged_size(&job->spec) > dispatcher->settings->output_quota)
        return error_set(error, EFBIG, "the staged files are over the head's limit of %llu MiB",
                         (unsigned long long)dispatcher->settings->output_quota >> 20);
    if (check_earlier_jobs(job, error) < 0)
        return -1;
    return job->spec.kind == JOB_EVERYWHERE && !job->needs.chooses_nodes
               ? 0
               : fit_check_possible(job, false, error);
}

static int take_submit(struct session *session, struct unpack *body, struct error *error)
{
    struct dispatcher *dispatcher = session->dispatcher;
    size_t size;
    const uint8_t *spec = unpack_bytes(body, &size);

    if (session->trust == TRUST_TASK)
        return error_set(error, EACCES, "a task may act for its own job only");
    if (session->trust == TRUST_NONE)
        return error_set(error, EACCES,
                         "%s is not a submit host; submit on the head, or start the head with "
                         "--submit-host %s",
                         session->node->name, session->node->name);
    session->staging =
        job_create(dispatcher, dispatcher->jobs.last_id + 1, session->user, spec, size, error);
    if (!session->staging)
        return -1;
    if (!jobs_find_token(dispatcher, session->staging->spec.token)) {
        if (check_new_job(session->staging, error) < 0)
            return -1;
        dispatcher->jobs.last_id++;
    }
    return enlist_if_staged(session, error);
}

static int take_staged(struct session *session, struct unpack *body, struct error *error)
{
    struct job *job = session->staging;
    size_t size;
    const uint8_t *bytes = unpack_bytes(body, &size);

    if (!job || size == 0)
        return 0; /* sent again, for a job that has its files */
    if (size > job_spec_staged_size(&job->spec) - session->staged)
        return error_set(error, EPROTO, "the staged files are longer than the job says");
    session->staged += size;
    if (spool_write(&job->spool, session->staged - size, bytes, size) < 0)
        return error_system(error, "the head cannot keep the staged files");
    return enlist_if_staged(session, error);
}

static int take_attach(struct session *session, struct unpack *body, struct error *error)
{
    struct job *job = session_find_own_job(session, unpack_u64(body), error);

    if (!job)
        return -1;
    accept_job(session, job, true);
    return 0;
}

static int take_tasks(struct session *session, struct unpack *body, struct error *error)
{
    struct job *job = session->job;
    uint32_t before = job->tasks.count;

    if (job->input_cut_short)
        return error_set(error, EPIPE, "job %llu went on without the rest of its input",
                         (unsigned long long)job->id);
    if (job->input_closed || job->stopped || job->spec.kind == JOB_EVERYWHERE)
        return 0;

    int failure = tasks_unpack(&job->tasks, body) < 0 ? errno : 0;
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

int submit_take_frame(struct session *session, uint16_t type, struct unpack *body,
                      struct error *error)
{
    if (type == CONTROL_STAGE)
        return take_staged(session, body, error);
    if (type == CONTROL_SUBMIT || type == CONTROL_ATTACH) {
        if (session->job || session->staging)
            return error_set(error, EPROTO, "a connection has one job at most");
        return (type == CONTROL_SUBMIT ? take_submit : take_attach)(session, body, error);
    }
    if (!session->job)
        return error_set(error, EPROTO, "this connection has no job yet");
    if (type == CONTROL_TASKS)
        return take_tasks(session, body, error);
    if (type == CONTROL_CLOSE_INPUT)
        take_close(session);
    else
        lifecycle_stop(session->job, JOB_CANCELLED, true, "cancelled by %s", session->user);
    return 0;
}
