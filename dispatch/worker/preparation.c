#include "worker/preparation.h"

#include <math.h>
#include <stdlib.h>

#include "base/loop.h"
#include "worker/attempts.h"
#include "worker/staging.h"
#include "worker/workspace.h"

/* A job stays held up for at least this long, so that the Starts and Files that crossed the news
 * have come and gone. It doubles, since a start may hang again where all seemed well. */
static const double FIRST_PAUSE = 1, LONGEST_PAUSE = 64;

/* Bytes of staged files that wait for the disk, for all jobs together. */
enum { MOST_UNWRITTEN = 4 << 20 };

static void submit(struct job *job, enum lane_kind lane, const struct call_handlers *handlers)
{
    call_submit(&job->call, job->lanes[lane], handlers, job_hold(job));
}

/* ---- States ---- */

static void tell(struct job *job)
{
    struct link *link = job->worker->link;
    Pb__Prepared prepared = {MESSAGE(prepared), .token = job->spec->token};

    if (!job->wanted || job->state == JOB_PREPARING)
        return;
    if (job->state == JOB_STAGING) {
        message_send(link, &(Pb__WantFiles){MESSAGE(want_files), .token = job->spec->token});
        return;
    }
    prepared.copies = job->state == JOB_READY && job->copies;
    if (job->state == JOB_UNFIT)
        prepared.why_unfit = job->why_unfit.text;
    if (job->state == JOB_HELD_UP) {
        attempts_confirm_starts(job->worker->attempts, job);
        prepared.why_unfit = job->why_held_up.text;
        prepared.for_now = true;
    }
    message_send(link, &prepared);
}

static void enter_state(struct job *job, enum job_readiness state)
{
    job->state = state;
    tell(job);
    attempts_advance(job->worker->attempts);
}

/* After the job's call has returned. */
static void enter_outcome(struct job *job)
{
    if (job->state == JOB_HELD_UP)
        preparation_advance(job);
    else if (job->state != JOB_UNFIT)
        enter_state(job, job->outcome);
}

static void on_pause_over(evutil_socket_t descriptor UNUSED, short what UNUSED, void *job)
{
    preparation_advance(job);
}

void preparation_advance(struct job *job)
{
    /* The head gives up every attempt that it has not heard to start, so none may be in doubt. */
    if (job->state != JOB_HELD_UP || job->starting > 0 || !job->wanted || job->worker->stopping)
        return;
    if (!job->told_held_up) {
        job->told_held_up = true;
        tell(job);
        job->pause = fmin(fmax(2 * job->pause, FIRST_PAUSE), LONGEST_PAUSE);
        loop_after(job->pause_timer, job->pause);
    }
    if (!call_is_under_way(&job->call) && !evtimer_pending(job->pause_timer, NULL))
        enter_state(job, job->outcome);
}

void preparation_repeat(struct job *job)
{
    job->told_held_up = false;
    if (job->state == JOB_HELD_UP)
        preparation_advance(job);
    else
        tell(job);
}

static void on_hung(void *context, const char *place UNUSED, const char *why)
{
    struct job *job = context;

    if (job->state == JOB_HELD_UP || job->state == JOB_UNFIT)
        return;
    error_set(&job->why_held_up, 0, "%s", why);
    job->state = JOB_HELD_UP;
    job->told_held_up = false;
    preparation_advance(job);
    attempts_advance(job->worker->attempts);
}

/* ---- Preparing ---- */

static void run_prepare(void *context, struct call *call)
{
    struct job *job = context;

    if (workspace_prepare(job, call, &job->why_unfit) < 0)
        job->outcome = JOB_UNFIT;
    else
        job->outcome = job->staging ? JOB_STAGING : JOB_READY;
}

static void on_done(void *context, bool ran)
{
    if (ran)
        enter_outcome(context);
    job_drop(context);
}

static void prepare(struct job *job)
{
    static const struct call_handlers preparing = {run_prepare, on_done, on_hung};

    submit(job, LANE_STARTS, &preparing);
}

void preparation_begin(struct job *job)
{
    job->pause_timer = evtimer_new(job->worker->base, on_pause_over, job);
    for (int kind = 0; kind < LANE_KINDS; kind++)
        job->lanes[kind] = lanes_find(job->worker->lanes, job->user, kind);
    if (job->pause_timer && job->lanes[LANE_STARTS] && job->lanes[LANE_SCRATCH]) {
        prepare(job);
    } else {
        error_no_memory(&job->why_unfit);
        enter_state(job, JOB_UNFIT);
    }
}

static void run_probe(void *context, struct call *call)
{
    const struct job *job = context;

    if (identity_borrow(&job->identity) == 0 && call_reach(call, job->suspect) == 0)
        call_reach(call, job->folder);
    identity_give_back(&job->identity);
}

void preparation_hold_up(struct job *job, const char *place, const char *why)
{
    static const struct call_handlers probing = {run_probe, on_done, on_hung};

    if (job->state != JOB_READY)
        return;
    free(job->suspect);
    job->suspect = strdup(place);
    if (job->suspect)
        submit(job, LANE_STARTS, &probing);
    on_hung(job, place, why);
}

/* ---- Staging ---- */

bool preparation_pauses_link(const struct worker *worker)
{
    return worker->unwritten > MOST_UNWRITTEN;
}

static void set_unwritten(struct job *job, size_t bytes)
{
    struct worker *worker = job->worker;

    worker->unwritten += bytes - job->unwritten;
    job->unwritten = bytes;
    if (worker->link)
        link_set_paused(worker->link, preparation_pauses_link(worker));
}

static void drop_files(struct job *job)
{
    pack_release(&job->received);
    if (!call_is_under_way(&job->call))
        pack_release(&job->writing);
    set_unwritten(job, 0);
}

static void run_write(void *context, struct call *call)
{
    struct job *job = context;

    if (call_visit(call, job->worker->scratch) < 0)
        return;
    if (workspace_add_files(job, &job->writing, &job->why_unfit) < 0)
        job->outcome = JOB_UNFIT;
    else
        job->outcome = job->staging ? JOB_STAGING : JOB_READY;
}

static void write_received(struct job *job);

static void on_written(void *context, bool ran)
{
    struct job *job = context;

    pack_release(&job->writing);
    if (ran && job->state == JOB_STAGING && job->outcome == JOB_STAGING) {
        write_received(job);
    } else if (ran && job->state == JOB_HELD_UP && job->outcome == JOB_STAGING) {
        prepare(job);
    } else if (ran) {
        drop_files(job);
        enter_outcome(job);
    }
    job_drop(job);
}

/* The link cannot stay paused, so the files are dropped. They start over when the disk is back. */
static void on_write_hung(void *context, const char *place, const char *why)
{
    struct job *job = context;
    bool withdrawn = call_withdraw(&job->call);

    drop_files(job);
    if (withdrawn && job->state != JOB_UNFIT)
        prepare(job);
    on_hung(job, place, why);
    if (withdrawn)
        job_drop(job);
}

static void write_received(struct job *job)
{
    static const struct call_handlers writing = {run_write, on_written, on_write_hung};

    if (!call_is_under_way(&job->call) && (job->received.size > 0 || job->received.failed)) {
        job->writing = job->received;
        job->received = (struct pack){0};
        submit(job, LANE_SCRATCH, &writing);
    }
    set_unwritten(job, job->writing.size + job->received.size);
}

void preparation_take_files(struct job *job, const Pb__Files *files)
{
    if (job->state != JOB_STAGING)
        return;
    pack_raw(&job->received, files->data.data, files->data.len);
    write_received(job);
}

void preparation_abandon(struct job *job)
{
    bool withdrawn = call_withdraw(&job->call);

    job->state = JOB_UNFIT;
    drop_files(job);
    if (withdrawn)
        job_drop(job);
}
