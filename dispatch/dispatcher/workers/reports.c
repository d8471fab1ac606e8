#include <errno.h>

#include "control/control.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/store/spool.h"
#include "dispatcher/workers/worker.h"

/* Output up to the job's own quota is kept. Past the other limits all of it goes, since it would be
 * in the way of other jobs. */
static Pb__OutputDiscarded check_room(const struct workers *workers, const struct job *job,
                                      uint64_t new_places, uint64_t size)
{
    Pb__OutputDiscarded verdict = {MESSAGE(output_discarded)};

    if (new_places > 0 && job->spool_size - job->spool_gaps - job->terms.staged_size + new_places >
                              workers->settings.output_quota) {
        verdict.error = EDQUOT;
    } else if (spool_admit(workers->store, job->user, job->output, size) < 0) {
        verdict.error = errno;
        verdict.whole = true;
    }
    return verdict;
}

static void settle_if_whole(struct attempt *attempt)
{
    if (attempt->stage == ATTEMPT_COLLECTING &&
        (job_is_live(attempt->job) || attempt->output_failure ||
         (attempt->received[0] == attempt->sizes[0] && attempt->received[1] == attempt->sizes[1])))
        settle_finished(attempt);
}

static void take_finished(const struct workers *workers, struct attempt *attempt,
                          Pb__Finished finished)
{
    bool wanted = !job_is_live(attempt->job) && !attempt->output_failure &&
                  settle_would_count(attempt, finished.outcome, finished.code);
    uint64_t size = wanted ? finished.output_size + finished.errors_size : 0;
    Pb__OutputDiscarded verdict = check_room(workers, attempt->job, size, size);

    if (!wanted || verdict.error)
        finished.output_size = finished.errors_size = 0;
    if (!attempt_emit(attempt, &finished))
        return; /* said again on a new connection */
    if (verdict.error)
        attempt_emit(attempt, &verdict);
    settle_if_whole(attempt);
}

static void resume_listening(void *context, uint64_t node, uint64_t unused UNUSED)
{
    struct worker *worker = ((struct state *)context)->nodes.by_index.items[node]->worker;

    if (worker) {
        worker->paused = false;
        link_set_paused(worker->link, false);
    }
}

static void spool(struct worker *worker, struct attempt *attempt, const Pb__Printed *printed)
{
    struct store *store = worker->all->store;
    const struct job *job = attempt->job;
    uint64_t offset = attempt->received[printed->stream];
    uint64_t stream_start =
        attempt->place + (printed->stream == STREAM_ERRORS ? attempt->sizes[0] : 0);
    uint64_t place = job_is_live(job) ? job->spool_size : stream_start + offset;

    spool_write(store, job->id, place, printed->data.data, printed->data.len);
    attempt_emit(attempt,
                 &(Pb__Spooled){MESSAGE(spooled), .stream = printed->stream, .offset = offset,
                                .size = (uint32_t)printed->data.len, .place = place});
    if (spool_is_congested(store)) {
        worker->paused = true;
        link_set_paused(worker->link, true);
        store_after_commit(store, resume_listening, job->state, worker->node->index, 0);
    }
}

static bool take_printed(struct worker *worker, struct attempt *attempt, const Pb__Printed *printed)
{
    bool live = job_is_live(attempt->job);
    size_t size = printed->data.len;

    if (size == 0 || attempt->output_failure)
        return true;
    if (printed->stream > STREAM_ERRORS || size > WIRE_CHUNK ||
        (!live && attempt->received[printed->stream] + size > attempt->sizes[printed->stream]))
        return false;

    Pb__OutputDiscarded verdict = check_room(worker->all, attempt->job, live ? size : 0, size);
    if (verdict.error)
        attempt_emit(attempt, &verdict);
    else
        spool(worker, attempt, printed);
    settle_if_whole(attempt);
    return true;
}

static void take_prepared(struct node *node, const Pb__Prepared *prepared)
{
    struct job *job = jobs_find_token(node->state, prepared->token);

    if (!job || !tally_is_briefed(tallies_find(&job->tallies, node)))
        return;

    bool is_news = state_emit(node->state, job, node, 0, prepared);
    if (!prepared->why_unfit[0])
        return;
    files_cancel(node->worker, job);
    /* An exec's task is for that very node, so it fails, and its result says why. */
    if (is_news && job->terms.kind != JOB_EVERYWHERE)
        job_notice(job, "%s is left out: %s", node->name, prepared->why_unfit);
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (attempt->job == job && attempt->stage < ATTEMPT_RUNNING)
            settle_unstarted(attempt);
    }
}

/* A worker speaks only for its own node. */
static struct attempt *attempt_of(const struct worker *worker, uint64_t id)
{
    struct attempt *attempt = attempts_find(worker->all->state, id);

    return attempt && attempt->node == worker->node ? attempt : NULL;
}

bool reports_take(struct worker *worker, const Pb__Frame *frame)
{
    struct attempt *attempt;

    switch (frame->kind_case) {
    case PB__FRAME__KIND_STARTED:
        if ((attempt = attempt_of(worker, frame->started->attempt)))
            attempt_emit(attempt, frame->started);
        return wire_started_is_sound(frame->started);
    case PB__FRAME__KIND_RUNNING:
        if ((attempt = attempt_of(worker, frame->running->attempt)))
            attempt_emit(attempt, frame->running);
        return wire_running_is_sound(frame->running);
    case PB__FRAME__KIND_RETURNED:
        if ((attempt = attempt_of(worker, frame->returned->attempt)) &&
            attempt->stage < ATTEMPT_RUNNING)
            settle_unstarted(attempt);
        return true;
    case PB__FRAME__KIND_FINISHED:
        if (!wire_finished_is_sound(frame->finished))
            return false;
        if ((attempt = attempt_of(worker, frame->finished->attempt)))
            take_finished(worker->all, attempt, *frame->finished);
        orders_check_backlog(worker);
        return true;
    case PB__FRAME__KIND_PRINTED:
        attempt = attempt_of(worker, frame->printed->attempt);
        return !attempt || take_printed(worker, attempt, frame->printed);
    case PB__FRAME__KIND_PREPARED:
        take_prepared(worker->node, frame->prepared);
        return true;
    default:
        return true;
    }
}
