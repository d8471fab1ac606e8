#include "store/writer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/offload.h"
#include "store/batch.h"

/* The pace for a small archive, whose files can be kept fresh: gentle even on one spinning disk. */
#define FILES_A_SECOND 50.0
#define SMALL_ARCHIVE_FILES 3000.0
/* Of max_write_delay, the share that a sweep is planned to take. The rest is for the syncs. */
#define PLANNED_SHARE 0.97

enum { TICK_SECONDS = 1, MOST_FILES_A_BATCH = 1024, MOST_SAMPLES_A_BATCH = 1 << 17 };

struct flush {
    store_flushed *done;
    void *context;
    struct flush *next;
};

struct sweep {
    struct backlog *next; /* NULL at its end */
    bool running;
    bool is_checkpoint;
    bool hurries;
    struct flush *flushes; /* that it answers */
    size_t failures;
    uint32_t oldest_failed; /* the time of a sample, or 0 */
    bool met_later_file;
    size_t refused; /* series that have no file, for the budget */
};

struct writer {
    const struct store_settings *settings;
    struct archive *archive;
    struct backlog_table *table;
    struct recorder *recorder;
    struct offload *thread;
    struct event *tick;
    struct batch *batch;
    bool busy; /* with a batch or a sync */
    const struct problem *hold;

    struct sweep sweep;
    struct sweep last_sweep;
    double allowance; /* how many series the pace lets us visit now */
    double last_tick;
    double last_checkpoint;
    bool wants_checkpoint; /* now, and in a hurry */
    struct flush *flushes; /* that wait for a sweep to begin */
    uint32_t epoch;        /* a file's position is journalled before its first update in each */
    int sync_result;
    struct error failure;

    struct problems *problems;
    struct problem write_problem;
    struct problem time_problem;
    struct problem budget_problem;
    struct error refusal; /* the cause, and a file */
    uint64_t written;
    uint64_t passed_over;
};

static void advance(struct writer *writer);

static void answer(struct flush **flushes, const char *failure)
{
    while (*flushes) {
        struct flush *flush = *flushes;

        *flushes = flush->next;
        flush->done(flush->context, failure);
        free(flush);
    }
}

/* If memory is out, the work cannot be given to a thread. The loop then does it itself, so that the
 * sweep can go on. */
static void run_off_loop(struct writer *writer, offload_work *work, offload_done *done)
{
    writer->busy = true;
    if (offload_submit(writer->thread, work, done, writer) < 0) {
        work(writer);
        done(writer, true);
    }
}

static void note_failure(struct writer *writer, const struct error *error)
{
    writer->sweep.failures++;
    writer->failure = *error;
    problem_raise(writer->problems, &writer->write_problem, "%s", error->text);
}

static void settle_failed(struct writer *writer, struct backlog *backlog)
{
    uint32_t oldest = backlog->samples[0].time;

    backlog->failing = true;
    if (writer->sweep.oldest_failed == 0 || oldest < writer->sweep.oldest_failed)
        writer->sweep.oldest_failed = oldest;
    note_failure(writer, &writer->batch->error);
    if (writer->sweep.is_checkpoint)
        recorder_add_backlog(writer->recorder, backlog);
}

/* Its samples are dropped: waiting would only fill the memory and the journal instead. */
static void settle_refused(struct writer *writer, const struct batch_item *item)
{
    item->backlog->is_refused = true;
    backlog_consume(writer->table, item->backlog, MIN(item->samples.count, item->backlog->count));
    writer->passed_over += item->samples.count;
    writer->sweep.refused++;
    error_set(&writer->refusal, EFBIG, "%.200s, so new series get no history, such as %.500s",
              writer->batch->refusal.text, item->samples.path);
    if (!writer->budget_problem.text)
        problem_raise(writer->problems, &writer->budget_problem, "%s", writer->refusal.text);
}

/* Removes a backlog once its series has expired and its samples are written. */
static void remove_if_spent(struct writer *writer, struct backlog *backlog)
{
    if (backlog->count == 0 && backlog->holders == 0)
        backlog_remove(writer->table, backlog);
}

static void settle_written(struct writer *writer, const struct batch_item *item)
{
    const struct samples *samples = &item->samples;
    int64_t lead = item->file_time - samples->items[samples->count - 1].time;

    item->backlog->failing = item->backlog->is_refused = false;
    item->backlog->file_is_ahead = lead > 0 && item->file_time > clock_wall() + samples->step;
    /* A redating may have shortened it meanwhile. */
    backlog_consume(writer->table, item->backlog, MIN(samples->count, item->backlog->count));
    if (!item->backlog->file_is_ahead) {
        writer->written += samples->count;
        return;
    }
    writer->passed_over += samples->count;
    writer->sweep.met_later_file = true;
    problem_raise(writer->problems, &writer->time_problem,
                  "%s/%s was last updated %jd s ahead of its new samples; they are left out until "
                  "the clock has caught up, or the file is moved away",
                  writer->settings->archive.root, samples->path, (intmax_t)lead);
}

static void write_batch(void *context)
{
    batch_write(((struct writer *)context)->batch);
}

static void on_batch_written(void *context, bool ran)
{
    struct writer *writer = context;

    if (!ran || writer->batch->cancelled)
        return;
    for (size_t i = 0; i < writer->batch->count; i++) {
        const struct batch_item *item = &writer->batch->items[i];

        if (item->outcome == ITEM_WRITTEN)
            settle_written(writer, item);
        else if (item->outcome == ITEM_REFUSED)
            settle_refused(writer, item);
        else
            settle_failed(writer, item->backlog);
        remove_if_spent(writer, item->backlog);
    }
    batch_clear(writer->batch);
    writer->busy = false;
    advance(writer);
}

static void prepare_batch(void *context)
{
    batch_prepare(((struct writer *)context)->batch);
}

static void on_batch_prepared(void *context, bool ran)
{
    struct writer *writer = context;
    const struct batch *batch = writer->batch;

    if (!ran || batch->cancelled)
        return;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_item *item = &batch->items[i];

        item->backlog->file_is_new |= item->created;
        if (!item->prepares || item->outcome != ITEM_WAITING || batch->positions.failed)
            continue;
        backlog_forget_rewind(item->backlog);
        item->backlog->saved_in = writer->epoch;
        recorder_add_position(writer->recorder, item->backlog,
                              batch->positions.data + item->position_offset, item->position_size);
    }
    recorder_commit(writer->recorder);
}

static void end_sweep(struct writer *writer)
{
    struct sweep *sweep = &writer->sweep;

    if (sweep->failures > 1)
        problem_raise(writer->problems, &writer->write_problem, "%s (and %zu more files)",
                      writer->failure.text, sweep->failures - 1);
    if (sweep->failures == 0)
        problem_clear(writer->problems, &writer->write_problem, "all RRDs are written again");
    if (!sweep->met_later_file)
        problem_clear(writer->problems, &writer->time_problem, "no RRD is ahead of the clock now");
    if (sweep->refused > 0)
        problem_raise(writer->problems, &writer->budget_problem,
                      "%s (%zu in all); raise the limit, or remove RRDs", writer->refusal.text,
                      sweep->refused);
    else
        problem_clear(writer->problems, &writer->budget_problem, "every series has its RRD again");
    sweep->running = false;
    writer->last_sweep = *sweep;
    writer->busy = false;
    answer(&sweep->flushes, sweep->failures > 0 ? writer->failure.text : NULL);
}

static void on_committed(void *context)
{
    struct writer *writer = context;

    if (writer->batch->count > 0) {
        run_off_loop(writer, write_batch, on_batch_written);
        return;
    }
    end_sweep(writer);
    if (writer->wants_checkpoint)
        advance(writer);
}

static void sync_archive(void *context)
{
    struct writer *writer = context;

    writer->sync_result = archive_sync(writer->archive, &writer->batch->error);
}

static void on_synced(void *context, bool ran)
{
    struct writer *writer = context;

    if (!ran)
        return;
    if (writer->sync_result < 0) {
        note_failure(writer, &writer->batch->error);
    } else {
        writer->epoch++;
        if (writer->table->samples == 0)
            recorder_mark(writer->recorder);
        recorder_drop(writer->recorder, writer->sweep.failures > 0);
    }
    if (!writer->batch->cancelled)
        recorder_commit(writer->recorder);
}

static void on_interrupted(void *context)
{
    struct writer *writer = context;

    writer->epoch++;
    writer->wants_checkpoint = true;
}

/* A longer delay lets a file take more samples at a visit, which saves most of the CPU and the
 * writes. By default it is as long as a modest amount of memory allows. */
static double planned_seconds(const struct writer *writer)
{
    enum { SHORTEST = 600, LONGEST = 1800, SAMPLES_IN_MEMORY = 4 << 20 };
    const struct backlog *typical = writer->table->first;
    double delay = writer->settings->max_write_delay;

    if (delay == 0 && typical)
        delay = (double)SAMPLES_IN_MEMORY / (double)backlog_count(writer->table) * typical->step;
    if (writer->settings->max_write_delay == 0)
        delay = fmax(SHORTEST, fmin(delay, LONGEST));
    return PLANNED_SHARE * delay;
}

/* In files a second. It falls once the archive is too large to be kept fresh anyway, until the
 * delay calls for more. */
static double pace_of(const struct writer *writer)
{
    double count = (double)backlog_count(writer->table);

    return fmax(FILES_A_SECOND * SMALL_ARCHIVE_FILES / fmax(count, SMALL_ARCHIVE_FILES),
                count / planned_seconds(writer));
}

static void begin_sweep(struct writer *writer)
{
    double now = clock_monotonic();
    double length = (double)backlog_count(writer->table) / pace_of(writer);
    /* The journal should hold no more than two write delays' worth of samples, this sweep
     * included. */
    bool due = now - writer->last_checkpoint + length >= 1.5 * planned_seconds(writer);

    writer->sweep = (struct sweep){.next = writer->table->first,
                                   .running = true,
                                   .is_checkpoint = due || writer->wants_checkpoint,
                                   .hurries = writer->wants_checkpoint,
                                   .flushes = writer->flushes};
    writer->flushes = NULL;
    writer->wants_checkpoint = false;
    if (writer->sweep.is_checkpoint) {
        writer->last_checkpoint = now;
        recorder_mark(writer->recorder);
    }
}

static void fill_batch(struct writer *writer)
{
    struct sweep *sweep = &writer->sweep;
    struct batch *batch = writer->batch;

    while (sweep->next && (sweep->hurries || writer->allowance >= 1) &&
           batch->count < batch->capacity && batch->sample_count < MOST_SAMPLES_A_BATCH) {
        struct backlog *backlog = sweep->next;

        if (backlog->count > 0 &&
            batch_add(batch, backlog, backlog->failing || backlog->saved_in != writer->epoch) < 0)
            return;
        /* Sweeps can be more frequent than samples. Only writing a sample shows whether these
         * faults have passed, so a series with an empty backlog still counts as having them. */
        sweep->met_later_file |= backlog->count == 0 && backlog->file_is_ahead;
        sweep->refused += backlog->count == 0 && backlog->is_refused && backlog->holders > 0;
        sweep->next = backlog->hh.next;
        if (!sweep->hurries)
            writer->allowance--;
        remove_if_spent(writer, backlog);
    }
}

static void advance(struct writer *writer)
{
    struct sweep *sweep = &writer->sweep;

    if (writer->busy)
        return;
    if (writer->hold) {
        const char *reason = writer->hold->text ? writer->hold->text : "out of memory";

        answer(&sweep->flushes, reason);
        answer(&writer->flushes, reason);
        return;
    }
    if (!sweep->running || (writer->wants_checkpoint && !sweep->hurries))
        begin_sweep(writer);
    fill_batch(writer);
    if (writer->batch->count > 0)
        run_off_loop(writer, prepare_batch, on_batch_prepared);
    else if (!sweep->next && sweep->is_checkpoint)
        run_off_loop(writer, sync_archive, on_synced);
    else if (!sweep->next)
        end_sweep(writer);
}

static void on_tick(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct writer *writer = context;
    double now = clock_monotonic();
    double count = (double)backlog_count(writer->table);

    /* Better to write sooner than planned than to run out of room. */
    if (writer->table->bytes > writer->settings->max_backlog / 2 &&
        writer->last_sweep.failures == 0)
        writer->wants_checkpoint |= !(writer->sweep.running && writer->sweep.hurries);
    writer->allowance =
        fmin(writer->allowance + pace_of(writer) * (now - writer->last_tick), count);
    writer->last_tick = now;
    advance(writer);
}

struct writer *writer_create(struct event_base *base, const struct store_settings *settings,
                             struct archive *archive, struct backlog_table *table,
                             struct problems *problems, struct error *error)
{
    struct writer *writer = calloc(1, sizeof *writer);
    const struct recorder_handlers handlers = {on_committed, on_interrupted, writer};

    if (!writer) {
        error_no_memory(error);
        return NULL;
    }
    *writer = (struct writer){.settings = settings,
                              .archive = archive,
                              .table = table,
                              .thread = offload_create(base, 1),
                              .tick = loop_every(base, TICK_SECONDS, on_tick, writer),
                              .batch = batch_create(archive, MOST_FILES_A_BATCH),
                              .epoch = 1,
                              .problems = problems};
    if (!writer->thread || !writer->tick || !writer->batch)
        error_system(error, "cannot start writing RRDs");
    else
        writer->recorder =
            recorder_create(base, settings->journal_folder, table, problems, &handlers, error);
    if (!writer->recorder) {
        writer_destroy(writer);
        return NULL;
    }
    writer->last_tick = writer->last_checkpoint = clock_monotonic();
    writer->wants_checkpoint = table->samples > 0;
    return writer;
}

void writer_destroy(struct writer *writer)
{
    if (!writer)
        return;
    if (writer->batch)
        writer->batch->cancelled = true;
    offload_destroy(writer->thread);
    recorder_destroy(writer->recorder);
    LL_CONCAT(writer->flushes, writer->sweep.flushes);
    answer(&writer->flushes, "gmetad stopped; the rest is in its journal");
    problem_forget(writer->problems, &writer->write_problem);
    problem_forget(writer->problems, &writer->time_problem);
    problem_forget(writer->problems, &writer->budget_problem);
    batch_destroy(writer->batch);
    loop_free_event(writer->tick);
    free(writer);
}

struct recorder *writer_recorder(const struct writer *writer)
{
    return writer->recorder;
}

void writer_hold(struct writer *writer, const struct problem *reason)
{
    writer->hold = reason;
}

int writer_flush(struct writer *writer, store_flushed *done, void *context)
{
    struct flush *flush = calloc(1, sizeof *flush);

    if (!flush)
        return -1;
    *flush = (struct flush){.done = done, .context = context};
    LL_PREPEND(writer->flushes, flush);
    writer->wants_checkpoint = true;
    event_active(writer->tick, EV_TIMEOUT, 0);
    return 0;
}

void writer_report(const struct writer *writer, struct store_health *health)
{
    const struct sweep *sweep = &writer->sweep;
    const struct backlog *next = sweep->running && sweep->next ? sweep->next : writer->table->first;
    double now = clock_wall();

    /* The series that waited longest is the one whose turn it is, unless some cannot be written. */
    if (writer->batch->count > 0)
        next = writer->batch->items[0].backlog;
    if (next && next->count > 0)
        health->lag = fmax(0, now - next->samples[0].time);
    if (writer->last_sweep.oldest_failed > 0)
        health->lag = fmax(health->lag, now - writer->last_sweep.oldest_failed);
    health->written += writer->written;
    health->dropped += writer->passed_over;
}
