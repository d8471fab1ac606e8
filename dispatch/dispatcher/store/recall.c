/* Reads of the history, and the jobs that they have brought back into memory. */
#include <errno.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/offload.h"
#include "dispatcher/store/archive_internal.h"

struct read {
    struct archive *archive;
    uint64_t number;
    void (*read)(struct sql *sql, void *context); /* NULL if there is no history */
    archive_done *done;
    void *context;
    bool failed;
    struct error error;
    struct read *prev, *next;
};

uint64_t archive_oldest_read(const struct archive *archive)
{
    return archive->reads ? archive->reads->number : archive->next_read;
}

static struct sql *take_connection(struct archive *archive)
{
    pthread_mutex_lock(&archive->idle_mutex);
    struct sql *sql = archive->idle_count > 0 ? archive->idle[--archive->idle_count] : NULL;
    pthread_mutex_unlock(&archive->idle_mutex);

    if (!sql && (sql = calloc(1, sizeof *sql)))
        sql_open(sql, archive->path, false);
    return sql;
}

static void close_connection(struct sql *sql)
{
    sql_close(sql);
    free(sql);
}

void archive_close_readers(struct archive *archive)
{
    while (archive->idle_count > 0)
        close_connection(archive->idle[--archive->idle_count]);
}

static void run_read(void *context)
{
    struct read *read = context;
    struct archive *archive = read->archive;
    struct sql *sql = read->read ? take_connection(archive) : NULL;

    if (!sql) {
        read->failed = read->read && error_no_memory(&read->error) < 0;
        return;
    }
    sql_script(sql, "BEGIN");
    read->read(sql, read->context);
    read->failed = sql_finish(sql, &read->error) < 0;
    if (read->failed) {
        close_connection(sql);
        return;
    }
    pthread_mutex_lock(&archive->idle_mutex);
    archive->idle[archive->idle_count++] = sql;
    pthread_mutex_unlock(&archive->idle_mutex);
}

static void on_read(void *context, bool ran)
{
    struct read *read = context;
    struct archive *archive = read->archive;

    store_advance(archive->store->state);
    if (!ran || archive->stopping)
        read->failed = error_set(&read->error, ECANCELED, "the dispatcher is stopping") < 0;
    else if (read->failed)
        error_prefix(&read->error, "the head cannot read its history: ");
    read->done(read->context, read->failed ? &read->error : NULL);
    DL_DELETE(archive->reads, read);
    free(read);
}

void archive_read(struct store *store, void (*reader)(struct sql *sql, void *context),
                  archive_done *done, void *context)
{
    struct archive *archive = store->archive;
    struct read *read = malloc(sizeof *read);

    if (!state_check(store->state, read))
        return;
    *read = (struct read){.archive = archive,
                          .number = archive->next_read++,
                          .read = archive->exists ? reader : NULL,
                          .done = done,
                          .context = context};
    if (state_check(store->state, offload_submit(archive->readers, run_read, on_read, read) == 0))
        DL_APPEND(archive->reads, read);
    else
        free(read);
}

/* ---- Whole jobs ---- */

/* Whoever looks at a job asks about it many times, and a large one takes long to load. */
enum { LINGERING_TASKS = 10000, LINGER_SECONDS = 120 };

/* All who want a job at the same time share one copy, however large it is. */
struct recalled {
    uint64_t id;
    struct archive *archive;
    struct state *state;
    struct job *job; /* NULL while it is being loaded */
    struct asker *askers;
    UT_hash_handle hh;
};

struct asker {
    archive_done *done;
    void *context;
    struct asker *next;
};

static void recalled_destroy(struct recalled *recalled)
{
    HASH_DEL(recalled->archive->recalled, recalled);
    state_destroy(recalled->state);
    free(recalled);
}

static struct recalled *find(const struct archive *archive, uint64_t id)
{
    struct recalled *recalled;

    HASH_FIND(hh, archive->recalled, &id, sizeof id, recalled);
    return recalled;
}

struct job *archive_find(const struct store *store, uint64_t id)
{
    struct job *job = jobs_find(store->state, id);
    const struct recalled *recalled = job ? NULL : find(store->archive, id);

    return recalled ? recalled->job : job;
}

void archive_release(struct store *store, struct job *job)
{
    if (job && job == store->archive->lingering)
        store->archive->lingers_until = clock_monotonic() + LINGER_SECONDS;
    if (job && --job->holds == 0 && job->state != store->state)
        recalled_destroy(find(store->archive, job->id));
}

void archive_drop_lingering(struct archive *archive)
{
    struct job *job = archive->lingering;

    archive->lingering = NULL;
    archive_release(archive->store, job);
}

static void let_linger(struct archive *archive, struct job *job)
{
    if (job->tasks.count < LINGERING_TASKS)
        return;
    archive_drop_lingering(archive);
    archive_hold(archive->lingering = job);
}

static void load(struct sql *sql, void *context)
{
    const struct recalled *recalled = context;

    history_load(sql, recalled->id, recalled->state);
}

static void on_loaded(void *context, const struct error *failure)
{
    struct recalled *recalled = context;
    struct store *store = recalled->archive->store;
    struct asker *askers = recalled->askers;
    struct job *job = recalled->job = failure ? NULL : jobs_find(recalled->state, recalled->id);

    if (job) {
        archive_hold(job);
        let_linger(store->archive, job);
    } else {
        recalled_destroy(recalled);
    }
    for (struct asker *asker; (asker = askers); free(asker)) {
        askers = asker->next;
        asker->done(asker->context, failure);
    }
    archive_release(store, job);
}

static struct recalled *start_loading(struct store *store, uint64_t id)
{
    struct recalled *recalled = malloc(sizeof *recalled);

    if (!recalled)
        return NULL;
    *recalled = (struct recalled){
        .id = id, .archive = store->archive, .state = state_create(store->state->half_life)};
    if (recalled->state)
        HASH_ADD(hh, store->archive->recalled, id, sizeof id, recalled);
    if (HASH_ADD_FAILED(recalled)) {
        state_destroy(recalled->state);
        free(recalled);
        return NULL;
    }
    archive_read(store, load, on_loaded, recalled);
    return recalled;
}

void archive_recall(struct store *store, uint64_t id, archive_done *done, void *context)
{
    struct recalled *recalled = find(store->archive, id);
    struct asker *asker = malloc(sizeof *asker);

    if (!state_check(store->state, asker && (recalled || (recalled = start_loading(store, id))))) {
        free(asker);
        return;
    }
    *asker = (struct asker){done, context, recalled->askers};
    recalled->askers = asker;
}
