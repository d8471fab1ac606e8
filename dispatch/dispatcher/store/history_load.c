/* Rebuilds one job from its events. Unpacking them takes most of the time, so for a large job two
 * threads share that: each reads a batch, unpacks it, and applies it when its turn has come. */
#include "base/thread.h"
#include "dispatcher/store/history.h"
#include "dispatcher/store/quick_unpack.h"

enum { BATCH_SIZE = 32 << 10, BATCHES_WITHOUT_HELP = 8 };

struct loading {
    pthread_mutex_t read_mutex; /* for the next four */
    struct sql *sql;
    sqlite3_stmt *outline, *attempts; /* each is NULL after its last row */
    size_t batches_read;

    pthread_mutex_t apply_mutex; /* for the rest */
    pthread_cond_t turn_changed;
    struct state *state;
    size_t batches_applied;
};

struct batch {
    size_t number;
    struct pack packed;              /* events, each after its 32-bit size */
    ARRAY(const Pb__Event *) events; /* in the arena */
    struct arena arena;
    bool out_of_memory;
};

static bool next_row(struct sql *sql, sqlite3_stmt **rows, struct unpack *blob)
{
    if (!*rows || !sql_next(sql, *rows)) {
        *rows = NULL;
        return false;
    }

    const void *bytes = sqlite3_column_blob(*rows, 0);
    *blob = unpack_from(bytes, (size_t)sqlite3_column_bytes(*rows, 0));
    return true;
}

/* Returns whether there may be more. */
static bool read_batch(struct loading *loading, struct batch *batch)
{
    struct pack *packed = &batch->packed;
    struct unpack blob;

    pack_reset(packed);
    pthread_mutex_lock(&loading->read_mutex);
    batch->number = loading->batches_read++;
    while (packed->size < BATCH_SIZE && next_row(loading->sql, &loading->outline, &blob))
        pack_raw(packed, blob.next, blob.left);
    while (packed->size < BATCH_SIZE && next_row(loading->sql, &loading->attempts, &blob))
        pack_bytes(packed, blob.next, blob.left);

    bool has_more = loading->attempts;
    pthread_mutex_unlock(&loading->read_mutex);
    batch->out_of_memory |= packed->failed;
    return has_more;
}

static void unpack_batch(struct batch *batch)
{
    struct unpack rest = unpack_from(batch->packed.data, batch->packed.size);

    arena_reset(&batch->arena);
    batch->events.count = 0;
    while (rest.left > 0 && !rest.failed) {
        size_t size;
        const uint8_t *bytes = unpack_bytes(&rest, &size);
        const Pb__Event *event = quick_unpack(&pb__event__descriptor, bytes, size, &batch->arena);

        batch->out_of_memory |= event && array_push(&batch->events, event) < 0;
    }
}

static void apply_batch(struct loading *loading, const struct batch *batch)
{
    pthread_mutex_lock(&loading->apply_mutex);
    while (loading->batches_applied < batch->number)
        pthread_cond_wait(&loading->turn_changed, &loading->apply_mutex);
    state_check(loading->state, !batch->out_of_memory);
    ARRAY_EACH (event, &batch->events)
        state_apply(loading->state, *event);
    loading->batches_applied++;
    pthread_mutex_unlock(&loading->apply_mutex);
    pthread_cond_signal(&loading->turn_changed);
}

/* Returns whether there may be more. */
static bool load_batches(struct loading *loading, size_t most)
{
    struct batch batch = {0};
    bool has_more = true;

    for (size_t count = 0; has_more && count < most; count++) {
        has_more = read_batch(loading, &batch);
        unpack_batch(&batch);
        apply_batch(loading, &batch);
    }
    pack_release(&batch.packed);
    array_release(&batch.events);
    arena_release(&batch.arena);
    return has_more;
}

static void *load_the_rest(void *loading)
{
    load_batches(loading, SIZE_MAX);
    return NULL;
}

static void load_events(struct sql *sql, int64_t id, struct state *state)
{
    static const char outline[] = "SELECT events FROM outlines WHERE job = ? ORDER BY position";
    static const char attempts[] = "SELECT event FROM attempts WHERE job = ? ORDER BY position";
    struct loading loading = {.read_mutex = PTHREAD_MUTEX_INITIALIZER,
                              .sql = sql,
                              .outline = sql_query(sql, outline, "i", id),
                              .apply_mutex = PTHREAD_MUTEX_INITIALIZER,
                              .turn_changed = PTHREAD_COND_INITIALIZER,
                              .state = state};
    pthread_t helper;

    loading.attempts = sql_query(sql, attempts, "i", id);
    if (!load_batches(&loading, BATCHES_WITHOUT_HELP))
        return;

    bool has_help = thread_start(&helper, load_the_rest, &loading, NULL) == 0;
    load_the_rest(&loading);
    if (has_help)
        pthread_join(helper, NULL);
}

void history_load(struct sql *sql, uint64_t id, struct state *state)
{
    sqlite3_stmt *row =
        sql_query(sql, "SELECT ending, output_gone FROM jobs WHERE id = ?", "i", (int64_t)id);
    struct arena arena = {0};

    if (!sql_next(sql, row))
        return;
    load_events(sql, (int64_t)id, state);

    Pb__Event *ending = history_unpack(sql, row, 0, &pb__event__descriptor, &arena);
    bool whole = ending && ending->kind_case == PB__EVENT__KIND_JOB_ENDED;
    if (whole)
        ending->job_ended->output_gone = sqlite3_column_int(row, 1);
    if (!whole || !state_apply(state, ending))
        sql_fail(sql, state->out_of_memory ? "out of memory" : "the job's rows are damaged");
    arena_release(&arena);
}
