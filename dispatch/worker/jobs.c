#include "worker/jobs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/loop.h"
#include "worker/preparation.h"
#include "worker/process.h"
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

static void remove_private_folder(void *job, struct call *call)
{
    workspace_remove(job, call);
}

static void job_free(void *context, bool ran UNUSED)
{
    struct job *job = context;

    staging_destroy(job->staging);
    identity_release(&job->identity);
    loop_free_event(job->pause_timer);
    free(job->suspect);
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
    static const struct call_handlers removing = {remove_private_folder, job_free, NULL};

    if (--job->references > 0)
        return;
    unlist(job);
    if (!job->private_folder[0] || job->worker->stopping)
        job_free(job, false);
    else
        call_submit(&job->call, job->lanes[LANE_SCRATCH], &removing, job);
}

static void unwant(struct job *job)
{
    if (!job || !job->wanted)
        return;
    job->wanted = false;
    if (job->state != JOB_READY) {
        unlist(job); /* if the head wants it again, it starts afresh */
        preparation_abandon(job);
    }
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

static struct job *job_create(struct worker *worker, const Pb__JobSpec *spec, struct error *error)
{
    if (job_spec_check(spec, error) < 0)
        return NULL;

    struct job *job = calloc(1, sizeof *job);
    if (job && (job->spec = message_clone(spec))) {
        job->worker = worker;
        job->environment = message_strings(job->spec->environment);
        ulimits_adapt(string_list_value(job->environment, ULIMITS_VARIABLE),
                      worker->descriptors.rlim_cur, &job->ulimits);
        HASH_ADD_KEYPTR(hh, worker->jobs, &job->spec->token, sizeof spec->token, job);
        if (!HASH_ADD_FAILED(job))
            return job;
        message_free(job->spec);
    }
    free(job);
    error_no_memory(error);
    return NULL;
}

void jobs_set_limits(struct worker *worker, const Pb__Limits *limits)
{
    struct job *job = jobs_find(worker, limits->token);

    if (!job)
        return;

    Pb__JobSpec limited = *job->spec;
    limited.timeout = limits->timeout;
    limited.cpu_time = limits->cpu_time;
    if (job_spec_check(&limited, NULL) < 0)
        return;

    bool retimed = job->spec->timeout != limits->timeout;
    job->spec->timeout = limits->timeout;
    job->spec->cpu_time = limits->cpu_time;
    job->spec->memory = limits->memory;
    job->spec->cpus = limits->cpus;
    if (retimed)
        processes_renew_time_limits(worker->processes, job);
}

void jobs_learn(struct worker *worker, const Pb__Brief *brief)
{
    uint64_t token = brief->spec ? brief->spec->token : 0;
    struct error error;
    struct job *known = brief->spec ? jobs_find(worker, token) : NULL;
    struct job *job = known ? known : job_create(worker, brief->spec, &error);

    if (!job) {
        message_send(worker->link,
                     &(Pb__Prepared){MESSAGE(prepared), .token = token, .why_unfit = error.text});
        return;
    }
    if (!job->wanted)
        job_hold(job)->wanted = true;
    job->id = brief->job;
    job->output_quota = brief->output_quota;
    if (known) {
        jobs_set_limits(
            worker, &(Pb__Limits){MESSAGE(limits), .token = token, .timeout = brief->spec->timeout,
                                  .cpu_time = brief->spec->cpu_time, .memory = brief->spec->memory,
                                  .cpus = brief->spec->cpus});
        preparation_repeat(job);
        return;
    }

    snprintf(job->user, sizeof job->user, "%s", brief->user);
    preparation_begin(job);
}

void jobs_take_staged(struct worker *worker, const Pb__Files *files)
{
    struct job *job = jobs_find(worker, files->token);

    if (job)
        preparation_take_files(job, files);
}
