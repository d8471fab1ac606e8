#include "store/store.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/offload.h"
#include "store/dating.h"
#include "store/overlay.h"
#include "store/writer.h"

enum { READER_THREADS = 2, SURVEY_SECONDS = 5 };

/* A fault that is noticed in single samples. It counts as over once no sample has shown it for a
 * while. */
struct symptom {
    struct problem problem;
    double lasts_until;
};

struct store {
    const struct store_settings *settings;
    struct archive *archive;
    struct backlog_table table;
    struct writer *writer;
    struct dating dating;
    struct offload *readers;
    struct event *survey;
    size_t recovered_bytes; /* are allowed beyond max_backlog until they have been written */

    struct problems *problems;
    struct symptom no_room;
    struct symptom clock_behind;
    uint64_t dropped;
    bool measuring;
    double measured_space; /* a reader's, while measuring */
    double free_space;
};

struct fetch {
    struct archive *archive;
    struct archive_query query;
    struct samples unwritten;
    struct archive_rows rows;
    bool failed;
    struct error error;
    store_fetched *done;
    void *context;
    char path[PATH_MAX];
    struct sample samples[];
};

static void measure_space(void *context)
{
    struct store *store = context;

    store->measured_space = archive_free_space(store->archive);
}

static void on_space_measured(void *context, bool ran)
{
    struct store *store = context;

    store->measuring = false;
    if (ran)
        store->free_space = store->measured_space;
}

static void on_survey(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct store *store = context;
    double now = clock_monotonic();

    dating_now(&store->dating);
    if (now > store->no_room.lasts_until)
        problem_clear(store->problems, &store->no_room.problem, "the backlog has room again");
    if (now > store->clock_behind.lasts_until)
        problem_clear(store->problems, &store->clock_behind.problem, "the clock has caught up");
    if (store->table.bytes < store->settings->max_backlog / 2)
        store->recovered_bytes = 0;
    if (!store->measuring)
        store->measuring =
            offload_submit(store->readers, measure_space, on_space_measured, store) == 0;
}

struct store *store_create(struct event_base *base, const struct store_settings *settings,
                           struct problems *problems, struct error *error)
{
    struct store *store = calloc(1, sizeof *store);

    if (!store) {
        error_no_memory(error);
        return NULL;
    }
    store->settings = settings;
    store->problems = problems;
    if (!(store->readers = offload_create(base, READER_THREADS)) ||
        !(store->survey = loop_every(base, SURVEY_SECONDS, on_survey, store)))
        error_system(error, "cannot start reading RRDs");
    else if ((store->archive = archive_open(&settings->archive, error)))
        store->writer =
            writer_create(base, settings, store->archive, &store->table, problems, error);
    if (!store->writer) {
        store_destroy(store);
        return NULL;
    }
    store->dating =
        (struct dating){.table = &store->table, .writer = store->writer, .problems = problems};
    dating_start(&store->dating, (double)archive_last_update(store->archive));
    store->recovered_bytes = store->table.bytes;
    store->free_space = archive_free_space(store->archive);
    return store;
}

void store_set_budget(struct store *store, const struct archive_budget *budget)
{
    archive_set_budget(store->archive, budget);
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    offload_destroy(store->readers);
    writer_destroy(store->writer);
    while (store->table.first)
        backlog_remove(&store->table, store->table.first);
    archive_close(store->archive);
    loop_free_event(store->survey);
    dating_stop(&store->dating);
    problem_forget(store->problems, &store->no_room.problem);
    problem_forget(store->problems, &store->clock_behind.problem);
    free(store);
}

int store_hold(struct store *store, struct backlog **handle, const struct series_name *name,
               enum series_kind kind, uint32_t step)
{
    struct backlog *backlog = *handle;
    char path[PATH_MAX];

    if (!backlog) {
        if (names_path(name, store->settings->lower_case_hosts, path) < 0 ||
            !(backlog = *handle = backlog_find_or_add(&store->table, path))) {
            store->dropped++;
            return -1;
        }
        backlog->holders++;
    }
    if (backlog->kind != kind || backlog->step != step) {
        backlog->kind = (uint8_t)kind;
        backlog->step = step;
        backlog->defined_in = 0;
    }
    return 0;
}

void store_release(struct backlog *backlog)
{
    if (backlog)
        backlog->holders--;
}

/* Returns whether the symptom is new. */
static bool drop_sample(struct store *store, const struct backlog *backlog, struct symptom *symptom)
{
    store->dropped++;
    symptom->lasts_until = fmax(symptom->lasts_until, clock_monotonic() + 2.0 * backlog->step);
    return !symptom->problem.logged;
}

/* Series that cannot be written must leave room for those that can. */
static bool has_room(const struct store *store, const struct backlog *backlog)
{
    uint64_t limit = store->settings->max_backlog;

    return backlog->count < backlog->capacity ||
           store->table.bytes < store->recovered_bytes + (backlog->failing ? limit / 4 * 3 : limit);
}

double store_now(struct store *store)
{
    return store ? dating_now(&store->dating) : clock_wall();
}

static void add_sample(struct store *store, struct backlog *backlog, const struct sample *sample)
{
    bool is_total = backlog->kind == SERIES_COUNTER || backlog->kind == SERIES_DERIVE;

    /* A counter's sample keeps the time at which it was read, so the same one may arrive again
     * after a restart. */
    if (sample->time == backlog->last_time || (is_total && sample->time < backlog->last_time))
        return;
    if (sample->time < backlog->last_time) {
        if (drop_sample(store, backlog, &store->clock_behind))
            problem_raise(store->problems, &store->clock_behind.problem,
                          "the clock has stepped back by %u s or more, as seen in %s; samples are "
                          "left out until it has caught up",
                          backlog->last_time - sample->time, backlog->path);
    } else if (!has_room(store, backlog) ||
               backlog_insert(&store->table, backlog, backlog->count, sample) < 0) {
        if (drop_sample(store, backlog, &store->no_room))
            problem_raise(store->problems, &store->no_room.problem,
                          "the samples that wait for their RRDs have reached max_backlog, so new "
                          "ones are left out");
    } else {
        recorder_add_sample(writer_recorder(store->writer), backlog, sample);
    }
}

void store_add(struct store *store, struct backlog *backlog, const struct sample *sample)
{
    struct sample dated = *sample;

    dated.time = dating_admit(&store->dating, sample->time);
    add_sample(store, backlog, &dated);
}

int store_flush(struct store *store, store_flushed *done, void *context)
{
    dating_now(&store->dating);
    return writer_flush(store->writer, done, context);
}

static void read_rows(void *context)
{
    struct fetch *fetch = context;

    if (archive_fetch(fetch->archive, &fetch->query, &fetch->rows, &fetch->error) < 0 &&
        errno != ENOENT && errno != ENOTDIR)
        fetch->failed = true;
    else if (overlay_samples(&fetch->rows, &fetch->query, &fetch->unwritten) < 0)
        fetch->failed = error_no_memory(&fetch->error) < 0;
}

static void on_rows_read(void *context, bool ran)
{
    struct fetch *fetch = context;

    if (!ran)
        fetch->done(fetch->context, NULL, "gmetad is stopping");
    else if (fetch->failed)
        fetch->done(fetch->context, NULL, fetch->error.text);
    else
        fetch->done(fetch->context, &fetch->rows, NULL);
    archive_rows_release(&fetch->rows);
    free(fetch);
}

int store_fetch(struct store *store, const struct series_name *name,
                const struct archive_query *query, store_fetched *done, void *context)
{
    char path[PATH_MAX];

    if (names_path(name, store->settings->lower_case_hosts, path) < 0)
        return -1;

    /* The backlog is copied before the file is read, so a write in between hides nothing. */
    const struct backlog *backlog = backlog_find(&store->table, path);
    size_t size = backlog ? backlog->count * sizeof *backlog->samples : 0;
    struct fetch *fetch = calloc(1, sizeof *fetch + size);
    if (!fetch)
        return -1;
    fetch->archive = store->archive;
    fetch->query = *query;
    fetch->query.path = memcpy(fetch->path, path, strlen(path) + 1);
    fetch->done = done;
    fetch->context = context;
    if (size > 0) {
        fetch->unwritten = backlog_samples(backlog);
        fetch->unwritten.path = fetch->path;
        fetch->unwritten.items = memcpy(fetch->samples, backlog->samples, size);
    }
    if (offload_submit(store->readers, read_rows, on_rows_read, fetch) < 0) {
        free(fetch);
        return -1;
    }
    return 0;
}

struct store_health store_health(const struct store *store)
{
    struct store_health health = {.series = backlog_count(&store->table),
                                  .backlog = store->table.samples,
                                  .dropped = store->dropped,
                                  .free_space = store->free_space,
                                  .rrd_bytes = archive_size(store->archive)};

    writer_report(store->writer, &health);
    return health;
}
