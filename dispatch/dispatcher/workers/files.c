#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "dispatcher/state/settle.h"
#include "dispatcher/store/spool.h"
#include "dispatcher/workers/worker.h"

struct transfer {
    uint64_t job, sent;
    struct spool_reader *reader;
    struct transfer *prev, *next;
};

static void transfer_destroy(struct worker *worker, struct transfer *transfer)
{
    DL_DELETE(worker->transfers, transfer);
    spool_reader_destroy(transfer->reader);
    free(transfer);
}

void files_abandon(struct worker *worker)
{
    struct transfer *transfer, *following;

    DL_FOREACH_SAFE (worker->transfers, transfer, following)
        transfer_destroy(worker, transfer);
}

/* A node gets the files of no job but those that it was asked to run. */
static bool is_wanted(const struct worker *worker, const struct job *job)
{
    const struct tally *tally = job ? tallies_find(&job->tallies, worker->node) : NULL;

    return tally && tally_is_briefed(tally) && (!tally->why_unfit || tally->unfit_for_now) &&
           !job_has_ended(job);
}

/* Returns false while it waits for the disk. */
static bool send_part(struct worker *worker, struct transfer *transfer)
{
    struct job *job = jobs_find(worker->all->state, transfer->job);
    const uint8_t *bytes;

    if (!is_wanted(worker, job) || transfer->sent == job->terms.staged_size) {
        transfer_destroy(worker, transfer);
        return true;
    }

    uint64_t left = job->terms.staged_size - transfer->sent;
    ssize_t size =
        spool_read(transfer->reader, transfer->sent, left < WIRE_CHUNK ? left : WIRE_CHUNK, &bytes);
    if (size < 0) {
        settle_stop(job, JOB_UNRUNNABLE, true, "the head cannot read the staged files: %s",
                    strerror(errno));
        transfer_destroy(worker, transfer);
    } else if (size > 0) {
        worker_send(worker, &(Pb__Files){MESSAGE(files), .token = job->token,
                                         .data = message_bytes(bytes, (size_t)size)});
        transfer->sent += (uint64_t)size;

        /* In turns, so that large files hold up no small ones. */
        DL_DELETE(worker->transfers, transfer);
        DL_APPEND(worker->transfers, transfer);
    }
    return size != 0;
}

void files_continue(struct worker *worker)
{
    while (worker->transfers && link_backlog(worker->link) < WIRE_BACKLOG &&
           send_part(worker, worker->transfers))
        ;
}

static void on_ready(void *worker)
{
    files_continue(worker);
}

void files_cancel(struct worker *worker, const struct job *job)
{
    struct transfer *transfer;

    DL_SEARCH_SCALAR(worker->transfers, transfer, job, job->id);
    if (transfer)
        transfer_destroy(worker, transfer);
}

void files_start(struct worker *worker, struct job *job)
{
    struct transfer *transfer;

    if (!is_wanted(worker, job))
        return;
    DL_SEARCH_SCALAR(worker->transfers, transfer, job, job->id);
    if (transfer || !(transfer = state_alloc(job->state, sizeof *transfer)))
        return;
    *transfer = (struct transfer){
        .job = job->id,
        .reader = spool_reader_create(worker->all->store, job->id, on_ready, worker)};
    DL_APPEND(worker->transfers, transfer);
    if (state_check(job->state, transfer->reader))
        files_continue(worker);
}
