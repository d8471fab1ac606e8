#include "worker/jobs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "worker/attempts.h"
#include "worker/staging.h"
#include "worker/workspace.h"

struct job *jobs_find(const struct worker *worker, uint64_t token)
{
    struct job *job;

    HASH_FIND(hh, worker->jobs, &token, sizeof token, job);
    return job;
}

struct job *job_hold(struct job *job)
{
    job->references++;
    return job;
}

static void remove_private_folder(void *job)
{
    identity_remove_folder(((struct job *)job)->private_folder);
}

static void job_free(void *context, bool ran UNUSED)
{
    struct job *job = context;

    staging_destroy(job->staging);
    identity_release(&job->identity);
    message_free(job->spec);
    free(job);
}

static void unlist(struct job *job)
{
    if (job->worker->jobs && jobs_find(job->worker, job->spec->token) == job)
        HASH_DEL(job->worker->jobs, job);
}

void job_drop(struct job *job)
{
    if (--job->references > 0)
        return;
    unlist(job);
    if (!job->private_folder[0] || job->worker->stopping ||
        offload_submit(job->worker->offload, remove_private_folder, job_free, job) < 0)
        job_free(job, false);
}

static void unwant(struct job *job)
{
    if (!job || !job->wanted)
        return;
    job->wanted = false;
    if (job->state != JOB_READY)
        unlist(job); /* if the head wants it again, it starts afresh */
    job_drop(job);
}

void jobs_forget(struct worker *worker, uint64_t token)
{
    unwant(jobs_find(worker, token));
}

void jobs_forget_all(struct worker *worker)
{
    struct job *job, *following;

    HASH_ITER (hh, worker->jobs, job, following)
        unwant(job);
}

static void send_prepared(struct worker *worker, uint64_t token, const char *why_unfit)
{
    message_send(worker->link,
                 &(Pb__Prepared){MESSAGE(prepared), .token = token, .why_unfit = why_unfit});
}

static void enter_state(struct job *job, int state)
{
    job->state = state;
    if (!job->wanted)
        return;
    if (state == JOB_STAGING)
        message_send(job->worker->link,
                     &(Pb__WantFiles){MESSAGE(want_files), .token = job->spec->token});
    if (state == JOB_READY)
        send_prepared(job->worker, job->spec->token, NULL);
    if (state == JOB_UNFIT)
        send_prepared(job->worker, job->spec->token, job->why_unfit.text);
    attempts_advance(job->worker->attempts);
}

static void prepare(void *context)
{
    struct job *job = context;

    if (workspace_prepare(job, &job->why_unfit) == 0)
        job->why_unfit.text[0] = '\0';
}

static void prepared(void *context, bool ran)
{
    struct job *job = context;

    if (ran)
        enter_state(job, job->why_unfit.text[0] ? JOB_UNFIT
                         : job->staging         ? JOB_STAGING
                                                : JOB_READY);
    job_drop(job);
}

static struct job *job_create(struct worker *worker, const Pb__JobSpec *spec, struct error *error)
{
    if (job_spec_check(spec, error) < 0)
        return NULL;

    struct job *job = calloc(1, sizeof *job);
    if (job && (job->spec = message_clone(spec))) {
        job->worker = worker;
        job->environment = message_strings(job->spec->environment);
        HASH_ADD_KEYPTR(hh, worker->jobs, &job->spec->token, sizeof spec->token, job);
        if (!HASH_ADD_FAILED(job))
            return job;
        message_free(job->spec);
    }
    free(job);
    error_no_memory(error);
    return NULL;
}

void jobs_learn(struct worker *worker, const Pb__Brief *brief)
{
    uint64_t token = brief->spec ? brief->spec->token : 0;
    struct error error;
    struct job *known = jobs_find(worker, token);
    struct job *job = known ? known : job_create(worker, brief->spec, &error);

    if (!job) {
        send_prepared(worker, token, error.text);
        return;
    }
    if (!job->wanted)
        job_hold(job)->wanted = true;
    job->id = brief->job;
    job->output_quota = brief->output_quota;
    if (known) {
        enter_state(job, job->state);
        return;
    }

    snprintf(job->user, sizeof job->user, "%s", brief->user);
    if (offload_submit(worker->offload, prepare, prepared, job_hold(job)) < 0) {
        error_system(&job->why_unfit, "cannot start a thread");
        prepared(job, true);
    }
}

void jobs_take_staged(struct worker *worker, const Pb__Files *files)
{
    struct job *job = jobs_find(worker, files->token);

    if (!job || job->state != JOB_STAGING)
        return;
    if (staging_write(job->staging, files->data.data, files->data.len, &job->why_unfit) < 0)
        enter_state(job, JOB_UNFIT);
    else if (staging_is_complete(job->staging))
        enter_state(job, workspace_hand_over(job, &job->why_unfit) < 0 ? JOB_UNFIT : JOB_READY);
}
