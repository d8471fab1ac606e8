#include "dispatcher/store/store.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/loop.h"
#include "base/offload.h"
#include "dispatcher/store/archive.h"
#include "dispatcher/store/internal.h"
#include "dispatcher/store/records.h"
#include "dispatcher/store/snapshot.h"
#include "dispatcher/store/takeover.h"

enum { LEAST_GARBAGE = 4 << 20, LARGE_BATCH = 2 << 20, SPOOL_READERS = 8, RESERVE_SIZE = 1 << 20 };
static const double GATHER_SECONDS = 0.05, RETRY_SECONDS = 1, FARM_COUNTS_PER_AGE = 4;

/* The last starts before a crash are not journalled, so each run takes ids far past the last. */
static const uint64_t ATTEMPTS_IN_ONE_RUN = 1ULL << 40;

void store_advance(struct state *state)
{
    state_advance(state, clock_monotonic(), clock_wall());
}

/* ---- Gathering ---- */

void store_commit_soon(struct store *store)
{
    const struct commit *commit = &store->open.commit;

    if (store->writing || store->failed)
        return;
    if (store->hurried || commit->events.size + commit->spool_bytes.size > LARGE_BATCH)
        event_active(store->timer, EV_TIMEOUT, 0);
    else if (!evtimer_pending(store->timer, NULL))
        loop_after(store->timer, GATHER_SECONDS);
}

void store_hurry(struct store *store)
{
    store->hurried = true;
    store_commit_soon(store);
}

void store_after_commit(struct store *store, store_waiter *waiter, void *context, uint64_t first,
                        uint64_t second)
{
    struct waiter added = {waiter, context, first, second};

    state_check(store->state, array_push(&store->open.waiters, added) == 0);
    store_commit_soon(store);
}

const char *store_failure(const struct store *store)
{
    return store->failed ? store->failure.text : NULL;
}

int64_t store_room(const struct store *store)
{
    return store->room -
           (int64_t)(store->open.commit.spool_bytes.size + store->closed.commit.spool_bytes.size);
}

/* A farm tells its counts twice a second for as long as it runs. The journal takes them at steps
 * that grow with the job's age, and once more at its end. */
static bool farm_is_due(const struct job *job)
{
    const struct state *state = job->state;

    if (state->now < job->farm->next_journalled)
        return false;
    job->farm->next_journalled =
        state->now + fmax(state->time - job->started, 0) / FARM_COUNTS_PER_AGE;
    return true;
}

/* Output that is not live counts only once its Record does. */
static bool is_journalled(const struct change *change)
{
    unsigned kind = change->event->kind_case;

    if (kind == PB__EVENT__KIND_FARM)
        return farm_is_due(change->job);
    return kind == PB__EVENT__KIND_SPOOLED ? job_is_live(change->job)
                                           : kind < PB__EVENT__KIND_RESTARTED;
}

static void count_event(struct store *store, const struct change *change, size_t size)
{
    store->journal_bytes += size;
    if (change->event->kind_case == PB__EVENT__KIND_ARCHIVED) {
        store->live_bytes -= change->job->journal_bytes;
    } else if (change->job && change->event->kind_case != PB__EVENT__KIND_COORDINATED) {
        change->job->journal_bytes += size;
        store->live_bytes += size;
    }
}

static int add_event(void *context, const Pb__Event *event)
{
    struct store *store = context;
    struct change change = {.event = event, .job = jobs_find(store->state, event->job)};

    count_event(store, &change, records_add(&store->open.commit.events, event));
    return 0;
}

static void on_change(void *context, const struct change *change)
{
    struct store *store = context;
    const Pb__Event *event = change->event;

    if (store->replayed_size > 0) {
        count_event(store, change, store->replayed_size);
    } else if (is_journalled(change)) {
        if (event->kind_case == PB__EVENT__KIND_JOB_ENDED)
            snapshot_unjournalled(change->job, add_event, store);
        count_event(store, change, records_add(&store->open.commit.events, event));
        state_check(store->state, !store->open.commit.events.failed);
        if (event->kind_case == PB__EVENT__KIND_OUTPUT_DISCARDED && event->output_discarded->whole)
            spool_note_discarded(store, change->attempt);
        store->hurried |= event->kind_case == PB__EVENT__KIND_STOPPED;
        store_commit_soon(store);
    }
}

/* ---- Writing ---- */

static void batch_release(struct batch *batch)
{
    commit_release(&batch->commit);
    array_release(&batch->waiters);
    *batch = (struct batch){0};
}

static void plan_compaction(struct store *store)
{
    struct compaction *compaction = &store->open.commit.compaction;
    uint64_t needed = store->live_bytes + store->state->environment_bytes;

    if (store->journal_bytes <= 2 * (needed + store->fact_bytes) + LEAST_GARBAGE)
        return;
    compaction_plan(compaction, store->state);
    store->fact_bytes = compaction->facts.size;
    store->journal_bytes = needed + store->fact_bytes;
}

static void close_batch(struct store *store)
{
    store->closed = store->open;
    store->open = (struct batch){0};
    store->hurried = false;
}

static void write_closed(void *context)
{
    struct store *store = context;

    commit_write(&store->closed.commit, store->journal, store->settings.folder,
                 store->settings.lease);
    store->closed.knows_room = disk_room(store->settings.folder, &store->closed.room) == 0;
}

static void note_failure(struct store *store)
{
    bool is_news = !store->failed;

    store->failure = store->closed.commit.error;
    store->failed = true;
    for (struct job *job = store->state->jobs.busy; job && is_news; job = job->next)
        job_notice(job, "the head cannot keep its journal, and goes on trying: %s",
                   store->failure.text);
    log_complain(&store->complaint, "%s; no job is accepted until this is over",
                 store->failure.text);
    loop_after(store->timer, RETRY_SECONDS);
}

static void on_written(void *context, bool ran)
{
    struct store *store = context;

    if (!ran || !store->writer)
        return;
    store_advance(store->state);
    store->writing = false;
    if (store->closed.knows_room)
        store->room = store->closed.room;
    if (!store->closed.commit.written) {
        note_failure(store);
        return;
    }

    struct batch written = store->closed;
    store->closed = (struct batch){0};
    store->failed = false;
    log_recovered(&store->complaint, "the journal is being written again");
    ARRAY_EACH (waiter, &written.waiters)
        waiter->call(waiter->context, waiter->first, waiter->second);
    batch_release(&written);

    const struct commit *open = &store->open.commit;
    if (open->events.size + open->pieces.count + open->removed_spools.count +
        store->open.waiters.count)
        store_commit_soon(store);
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct store *store = context;

    if (store->writing || store->state->out_of_memory)
        return;
    store->writing = true;
    if (!store->failed) {
        plan_compaction(store);
        close_batch(store);
    }
    if (offload_submit(store->writer, write_closed, on_written, store) < 0) {
        write_closed(store);
        on_written(store, true);
    }
}

static int flush(struct store *store, struct error *error)
{
    for (int batch = 0; batch < 2; batch++) {
        write_closed(store);
        if (!store->closed.commit.written)
            return error_set(error, EIO, "%s", store->closed.commit.error.text);
        batch_release(&store->closed);
        close_batch(store);
    }
    return 0;
}

/* ---- Starting and stopping ---- */

/* Others may fill the disk to its last byte, and a start has to write. So a file holds some space,
 * and gives it up then. */
static void keep_reserve(struct store *store)
{
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/reserve", store->settings.folder) < 0 ||
        disk_room(store->settings.folder, &store->room) < 0)
        return;
    if (store->room < 0) {
        unlink(path);
        return;
    }

    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        fallocate(file, 0, 0, store->room / 8 < RESERVE_SIZE ? store->room / 8 : RESERVE_SIZE);
    file_close(file);
}

static int replay_event(void *context, const Pb__Event *event, size_t size, struct error *error)
{
    struct store *store = context;

    store->replayed_size = size + 1;
    if (!state_apply(store->state, event))
        store->journal_bytes += size;
    store->replayed_size = 0;
    return store->state->out_of_memory ? error_no_memory(error) : 0;
}

static int open_and_replay(struct store *store, struct error *error)
{
    const char *folder = store->settings.folder;
    char path[PATH_MAX];
    uint64_t damaged = 0;
    bool was_seized = lease_was_seized(store->settings.lease);

    keep_reserve(store);
    if (was_seized && takeover_seal(folder, error) < 0)
        return -1;
    if (file_path(path, error, "%s/" SPOOL_FOLDER, folder) < 0 ||
        folder_create(path, 0700, error) < 0 || !(store->journal = records_open(folder, error)) ||
        folder_sync(folder, error) < 0 ||
        records_replay(store->journal, UINT64_MAX, replay_event, store, &damaged, error) < 0)
        return -1;
    if (damaged > 0)
        log_warning("passed over %" PRIu64 " torn or damaged bytes in the journal", damaged);
    if (was_seized)
        takeover_drop_spools_after(folder, store->state->jobs.last_id);
    return 0;
}

struct store *store_create(struct event_base *base, struct state *state,
                           const struct store_settings *settings, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);

    error_no_memory(error);
    if (!store)
        return NULL;
    store->settings = *settings;
    store->state = state;
    store->writer = offload_create(base, 1);
    store->spool_readers = offload_create(base, SPOOL_READERS);
    store->timer = evtimer_new(base, on_timer, store);
    if (store->writer && store->spool_readers && store->timer &&
        state_subscribe(state, on_change, store) == 0 && open_and_replay(store, error) == 0 &&
        (store->archive = archive_create(store, base, error)))
        return store;
    store_stop(store);
    store_destroy(store);
    return NULL;
}

int store_start(struct store *store, struct error *error)
{
    struct state *state = store->state;

    state_emit(state, NULL, NULL, 0,
               &(Pb__Counters){MESSAGE(counters), .last_job = state->jobs.last_id,
                               .last_attempt = state->last_attempt + ATTEMPTS_IN_ONE_RUN});
    return flush(store, error);
}

/* A head that was itself deposed before it recorded anything must not have left the same gap. */
uint64_t store_spool_gap(const struct store *store)
{
    enum { GAP_SIZES = 4 };
    const struct lease *lease = store->settings.lease;

    return lease_was_seized(lease) ? JOB_SPOOL_GAP * (1 + lease_term(lease) % GAP_SIZES) : 0;
}

void store_stop(struct store *store)
{
    if (!store)
        return;

    struct offload *writer = store->writer;
    store->writer = NULL;
    offload_destroy(writer);
    offload_destroy(store->spool_readers);
    archive_stop(store->archive);
}

void store_destroy(struct store *store)
{
    struct error error;

    if (!store)
        return;
    if (store->journal && !store->state->out_of_memory && flush(store, &error) < 0)
        log_error("%s", error.text);
    archive_destroy(store->archive);
    batch_release(&store->open);
    batch_release(&store->closed);
    loop_free_event(store->timer);
    journal_close(store->journal);
    free(store);
}
