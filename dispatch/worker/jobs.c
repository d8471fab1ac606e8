#include "worker/jobs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/link.h"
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
    free(job);
}

static void unlist(struct job *job)
{
    if (job->worker->jobs && jobs_find(job->worker, job->spec.token) == job)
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

static void send_unfit(struct worker *worker, uint64_t token, const char *why)
{
    struct pack *body = link_begin(worker->link, WIRE_UNFIT);

    pack_u64(body, token);
    pack_string(body, why);
    link_end(worker->link);
}

static void enter_state(struct job *job, int state)
{
    job->state = state;
    if (!job->wanted)
        return;
    if (state == JOB_STAGING)
        wire_send_id(job->worker->link, WIRE_WANT_STAGE, job->spec.token);
    if (state == JOB_READY)
        wire_send_id(job->worker->link, WIRE_READY, job->spec.token);
    if (state == JOB_UNFIT)
        send_unfit(job->worker, job->spec.token, job->why_unfit.text);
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

static struct job *job_create(struct worker *worker, const uint8_t *packed, size_t size,
                              struct error *error)
{
    struct job *job = calloc(1, sizeof *job + size);

    if (!job) {
        error_no_memory(error);
        return NULL;
    }
    job->worker = worker;
    memcpy(job->packed_spec, packed, size);
    if (job_spec_unpack(job->packed_spec, size, &job->spec, error) == 0) {
        HASH_ADD(hh, worker->jobs, spec.token, sizeof job->spec.token, job);
        if (!HASH_ADD_FAILED(job))
            return job;
        error_no_memory(error);
    }
    free(job);
    return NULL;
}

void jobs_learn(struct worker *worker, struct unpack *body)
{
    uint64_t token = unpack_u64(body);
    uint64_t id = unpack_u64(body);
    const char *user = unpack_string(body);
    uint64_t quota = unpack_u64(body);
    size_t size;
    const uint8_t *packed = unpack_bytes(body, &size);
    struct error error;

    if (body->failed)
        return;

    struct job *known = jobs_find(worker, token);
    struct job *job = known ? known : job_create(worker, packed, size, &error);
    if (!job) {
        send_unfit(worker, token, error.text);
        return;
    }
    if (!job->wanted)
        job_hold(job)->wanted = true;
    job->id = id;
    job->output_quota = quota;
    if (known) {
        enter_state(job, job->state);
        return;
    }

    snprintf(job->user, sizeof job->user, "%s", user);
    if (offload_submit(worker->offload, prepare, prepared, job_hold(job)) < 0) {
        error_system(&job->why_unfit, "cannot start a thread");
        prepared(job, true);
    }
}

void jobs_take_staged(struct worker *worker, struct unpack *body)
{
    struct job *job = jobs_find(worker, unpack_u64(body));
    size_t size;
    const uint8_t *bytes = unpack_bytes(body, &size);

    if (!job || job->state != JOB_STAGING)
        return;
    if (staging_write(job->staging, bytes, size, &job->why_unfit) < 0)
        enter_state(job, JOB_UNFIT);
    else if (staging_is_complete(job->staging))
        enter_state(job, workspace_hand_over(job, &job->why_unfit) < 0 ? JOB_UNFIT : JOB_READY);
}
