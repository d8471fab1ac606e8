#include "dispatcher/store.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/loop.h"
#include "dispatcher/commit.h"
#include "dispatcher/events.h"

enum { JOURNAL_VERSION = 1, LEAST_GARBAGE = 4 << 20, LARGE_BATCH = 4 << 20 };
static const double GATHER_SECONDS = 0.05, RETRY_SECONDS = 1;

struct waiter {
    store_waiter *call;
    uint64_t first, second;
};

struct batch {
    struct commit commit;
    struct pack waiters; /* an array */
};

struct store {
    struct dispatcher *dispatcher;
    struct journal *journal;
    struct offload *thread;
    struct event *timer;

    struct batch open;   /* gathers events */
    struct batch closed; /* the thread's while `writing`, and kept after a failure */
    uint64_t open_number;
    bool writing, failed, hurried;
    struct error failure;
    struct complaint complaint;

    size_t event;    /* the offset of the one being packed */
    struct job *job; /* and its job */
    uint64_t live_bytes, garbage_bytes;
};

static void commit_soon(struct store *store)
{
    if (store->writing || store->failed)
        return;
    if (store->hurried || store->open.commit.events.size > LARGE_BATCH)
        event_active(store->timer, EV_TIMEOUT, 0);
    else if (!evtimer_pending(store->timer, NULL))
        loop_after(store->timer, GATHER_SECONDS);
}

void store_hurry(struct store *store)
{
    store->hurried = true;
    commit_soon(store);
}

static void note_spool(struct store *store, struct job *job)
{
    if (job->spool.dirty && job->synced_with != store->open_number) {
        job->synced_with = store->open_number;
        pack_raw(&store->open.commit.spools, &job->id, sizeof job->id);
    }
    store->open.commit.new_spools |= job->spool.created;
    job->spool.dirty = job->spool.created = false;
}

struct pack *store_begin(struct store *store, uint16_t type, struct job *job)
{
    struct pack *events = &store->open.commit.events;

    store->job = job;
    store->event = journal_begin(events, type);
    pack_u64(events, job ? job->id : 0);
    return events;
}

static void count_event(struct store *store, struct job *job, uint64_t size)
{
    if (job)
        job->journal_bytes += size;
    *(job ? &store->live_bytes : &store->garbage_bytes) += size;
}

void store_end(struct store *store)
{
    struct pack *events = &store->open.commit.events;

    journal_end(events, store->event);
    count_event(store, store->job, events->size - store->event);
    if (store->job)
        note_spool(store, store->job);
    commit_soon(store);
}

void store_forget(struct store *store, const struct job *job)
{
    store->live_bytes -= job->journal_bytes;
    store->garbage_bytes += job->journal_bytes;
}

void store_after_commit(struct store *store, store_waiter *waiter, uint64_t first, uint64_t second)
{
    pack_raw(&store->open.waiters, &(struct waiter){waiter, first, second}, sizeof(struct waiter));
    commit_soon(store);
}

const char *store_failure(const struct store *store)
{
    return store->failed ? store->failure.text : NULL;
}

static void batch_release(struct batch *batch)
{
    commit_release(&batch->commit);
    pack_release(&batch->waiters);
    *batch = (struct batch){0};
}

/* Events without a job are not copied, so the present state of what they tell goes along. */
static void plan_compaction(struct store *store)
{
    struct commit *commit = &store->open.commit;

    commit->compact = true;
    commit->fresh_from = commit->events.size;
    event_standing_facts(store->dispatcher);
    for (const struct job *job = store->dispatcher->jobs.by_id; job; job = job->hh.next)
        pack_raw(&commit->kept_jobs, &job->id, sizeof job->id);
    store->garbage_bytes = 0;
}

static void close_batch(struct store *store)
{
    if (store->garbage_bytes > store->live_bytes + LEAST_GARBAGE)
        plan_compaction(store);
    store->closed = store->open;
    store->open = (struct batch){0};
    store->open_number++;
    store->hurried = false;
}

static void write_closed(void *context)
{
    struct store *store = context;

    commit_write(&store->closed.commit, store->journal, store->dispatcher->settings->folder);
}

static void note_failure(struct store *store)
{
    store->failure = store->closed.commit.error;
    for (struct job *job = store->dispatcher->jobs.unfinished; job && !store->failed;
         job = job->next)
        job_notice(job, "the head cannot keep its journal, and goes on trying: %s",
                   store->failure.text);
    store->failed = true;
    log_complain(&store->complaint, "%s; no job is accepted until this is over",
                 store->failure.text);
    loop_after(store->timer, RETRY_SECONDS);
}

static void on_written(void *context, bool ran)
{
    struct store *store = context;

    store->writing = false;
    if (!ran || !store->thread)
        return;
    if (!store->closed.commit.written) {
        note_failure(store);
        return;
    }
    store->failed = false;
    log_recovered(&store->complaint, "the journal is being written again");

    const struct waiter *waiters = (const struct waiter *)store->closed.waiters.data;
    for (size_t i = 0; i < store->closed.waiters.size / sizeof *waiters; i++)
        waiters[i].call(store->dispatcher, waiters[i].first, waiters[i].second);
    batch_release(&store->closed);
    if (store->open.commit.events.size > 0 || store->open.waiters.size > 0)
        commit_soon(store);
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct store *store = context;

    if (store->writing)
        return;
    store->writing = true;
    if (!store->failed)
        close_batch(store);
    if (offload_submit(store->thread, write_closed, on_written, store) < 0) {
        write_closed(store);
        on_written(store, true);
    }
}

int store_flush(struct store *store, struct error *error)
{
    for (int batch = 0; batch < 2; batch++) {
        write_closed(store);
        if (!store->closed.commit.written)
            return error_set(error, EIO, "%s", store->closed.commit.error.text);
        batch_release(&store->closed);
        store->closed = store->open;
        store->open = (struct batch){0};
    }
    store->open_number++;
    return 0;
}

struct replay {
    struct store *store;
    journal_visitor *visit;
    void *context;
};

static int visit_and_count(void *context, struct journal_record *record, struct error *error)
{
    struct replay *replay = context;
    struct unpack event = record->body;
    size_t size = event.left;

    if (replay->visit(replay->context, record, error) < 0)
        return -1;
    count_event(replay->store, jobs_find(replay->store->dispatcher, unpack_u64(&event)), size);
    return 0;
}

int store_replay(struct store *store, journal_visitor *visit, void *context, struct error *error)
{
    struct replay replay = {store, visit, context};
    uint64_t damaged = 0;

    if (journal_replay(store->journal, visit_and_count, &replay, &damaged, error) < 0)
        return -1;
    if (damaged > 0)
        log_warning("passed over %llu torn or damaged bytes in the journal",
                    (unsigned long long)damaged);
    return 0;
}

static int open_folders(struct store *store, struct error *error)
{
    const char *folder = store->dispatcher->settings->folder;
    char path[PATH_MAX];

    if (file_path(path, error, "%s/" SPOOL_FOLDER, folder) < 0 ||
        folder_create(path, 0700, error) < 0 || file_path(path, error, "%s/jobs", folder) < 0)
        return -1;
    store->journal = journal_open(path, "dispatcher", JOURNAL_VERSION, error);
    return store->journal ? folder_sync(folder, error) : -1;
}

struct store *store_create(struct dispatcher *dispatcher, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);

    error_no_memory(error);
    if (!store)
        return NULL;
    store->dispatcher = dispatcher;
    store->open_number = 1;
    store->thread = offload_create(dispatcher->base, 1);
    store->timer = evtimer_new(dispatcher->base, on_timer, store);
    if (!store->thread || !store->timer || open_folders(store, error) < 0) {
        store_destroy(store);
        return NULL;
    }
    return store;
}

void store_destroy(struct store *store)
{
    struct error error;

    if (!store)
        return;

    struct offload *thread = store->thread;
    store->thread = NULL;
    offload_destroy(thread);
    if (store->journal && store_flush(store, &error) < 0)
        log_error("%s", error.text);
    batch_release(&store->open);
    batch_release(&store->closed);
    loop_free_event(store->timer);
    journal_close(store->journal);
    free(store);
}
