#include "store/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "archive/lock.h"
#include "archive/room.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/offload.h"
#include "store/records.h"

#define SYNC_DELAY_SECONDS 0.5
#define RETRY_SECONDS 1.0

enum {
    SAMPLES_A_RECORD = 256,   /* bounds what one damaged byte costs */
    SEGMENT_BYTES = 16 << 20, /* recovery holds a segment in memory */
    TURN_BYTES = 2 << 20,     /* a large step goes in parts, and is never in memory whole */
    MOST_WAITING_BYTES = 64 << 20,
    TRIAL_BYTES = 64 << 10, /* a disk that takes less than this is still full */
};

/* One batch of work for the journal's thread: it appends, then marks, then drops. */
struct turn {
    struct recorder *recorder;
    struct pack definitions; /* go first, so that they do not break up the runs of samples */
    struct pack records;
    bool is_trial;
    bool marks;
    bool drops;
    bool drop_needs_rest;
    bool commits;
    bool failed;
    struct error error;
    struct turn *prev, *next;
};

struct recorder {
    const char *folder;
    struct journal *journal; /* NULL until its folder could be made */
    int lock;
    struct offload *thread;
    struct event *timer;
    struct problems *problems;
    struct problem problem;
    struct recorder_handlers handlers;

    struct turn *turns; /* waiting, oldest first; only the last takes more */
    struct turn *running;
    size_t waiting_bytes;
    uint32_t epoch;
    bool broken;
    bool owes_commit;
    struct doubt doubt; /* as it was last recorded, and in which epoch */
    uint32_t doubt_epoch;

    /* The record of samples that is open at the end of the last turn. */
    struct {
        size_t offset;
        unsigned count; /* 0 if there is none */
        uint32_t time;
        uint32_t hosts;
    } run;

    /* These belong to the thread. */
    uint64_t marked_segment;
    bool has_hole; /* an append has failed since the last trial */
    bool whole_since_mark;
};

static int open_journal(struct recorder *recorder, struct error *error)
{
    struct journal *journal = journal_open(recorder->folder, RECORDS_KIND, RECORDS_VERSION, error);

    if (!journal || (recorder->lock = lock_folder(recorder->folder, error)) < 0) {
        journal_close(journal);
        return -1;
    }
    recorder->journal = journal;
    return 0;
}

static int append_turn(struct recorder *recorder, struct turn *turn)
{
    if (recorder->has_hole && !turn->is_trial)
        return 0;
    if (turn->definitions.size > 0)
        pack_raw(&turn->definitions, turn->records.data, turn->records.size);
    if (journal_segment_size(recorder->journal) >= SEGMENT_BYTES)
        journal_rotate(recorder->journal);

    struct pack *batch = turn->definitions.size > 0 ? &turn->definitions : &turn->records;
    batch->failed = turn->definitions.failed || turn->records.failed;
    if (batch->size > 0 && room_check(recorder->folder, (int64_t)batch->size, &turn->error) < 0) {
        recorder->has_hole = true;
        return error_prefix(&turn->error, "cannot write the journal in %s: ", recorder->folder);
    }
    recorder->has_hole = journal_append(recorder->journal, batch, &turn->error) < 0;
    return recorder->has_hole ? -1 : 0;
}

static void run_turn(void *context)
{
    struct turn *turn = context;
    struct recorder *recorder = turn->recorder;
    struct error error;

    if (!recorder->journal && open_journal(recorder, &turn->error) < 0) {
        recorder->has_hole = turn->failed = true;
        return;
    }
    turn->failed = append_turn(recorder, turn) < 0;
    if (turn->marks) {
        recorder->marked_segment = journal_rotate(recorder->journal);
        recorder->whole_since_mark = true;
    }
    if (recorder->has_hole || turn->is_trial)
        recorder->whole_since_mark = false;
    /* What cannot be removed now goes at a later checkpoint, and replays harmlessly until then. */
    if (turn->drops && (recorder->whole_since_mark || !turn->drop_needs_rest) &&
        journal_drop_before(recorder->journal, recorder->marked_segment, &error) < 0)
        log_debug("%s", error.text);
}

static void free_turn(struct turn *turn)
{
    pack_release(&turn->definitions);
    pack_release(&turn->records);
    free(turn);
}

static void end_run(struct recorder *recorder)
{
    if (recorder->run.count > 0)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a run is open only in a turn
        journal_end(&recorder->turns->prev->records, recorder->run.offset);
    recorder->run.count = 0;
}

static struct turn *take_turn(struct recorder *recorder)
{
    struct turn *turn = recorder->turns;

    if (!turn->next)
        end_run(recorder);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist keeps its links whole
    DL_DELETE(recorder->turns, turn);
    if (!recorder->turns)
        recorder->waiting_bytes = 0;
    return turn;
}

static void set_broken(struct recorder *recorder, bool broken)
{
    if (recorder->broken == broken)
        return;
    recorder->broken = broken;
    recorder->epoch++;
    recorder->handlers.interrupted(recorder->handlers.context);
}

static void break_off(struct recorder *recorder, const char *cause)
{
    problem_raise(recorder->problems, &recorder->problem,
                  "%s; until that ends, a crash loses the samples that are not yet in their RRDs",
                  cause);
    loop_after(recorder->timer, RETRY_SECONDS);
    set_broken(recorder, true);
}

static void start_turn(struct recorder *recorder);

static void on_turn_done(void *context, bool ran)
{
    struct turn *turn = context;
    struct recorder *recorder = turn->recorder;

    recorder->running = NULL;
    if (!recorder->thread) {
        if (!ran)
            run_turn(turn);
        free_turn(turn);
        return;
    }

    if (turn->failed)
        break_off(recorder, turn->error.text);
    else if (turn->is_trial)
        set_broken(recorder, false);
    else if (turn->records.size > 0 && !recorder->broken)
        problem_clear(recorder->problems, &recorder->problem, "the journal is written again");
    if (turn->commits)
        recorder->handlers.committed(recorder->handlers.context);
    free_turn(turn);
    if (recorder->turns && (recorder->turns->next || recorder->turns->commits ||
                            !evtimer_pending(recorder->timer, NULL)))
        start_turn(recorder);
}

static void start_turn(struct recorder *recorder)
{
    if (recorder->running || !recorder->turns)
        return;

    struct turn *turn = take_turn(recorder);
    if (offload_submit(recorder->thread, run_turn, on_turn_done, turn) == 0) {
        recorder->running = turn;
    } else {
        DL_PREPEND(recorder->turns, turn);
        loop_after(recorder->timer, RETRY_SECONDS);
    }
}

/* The turn that still accepts records, or NULL when memory is out. */
static struct turn *open_turn(struct recorder *recorder)
{
    struct turn *turn = recorder->turns ? recorder->turns->prev : NULL;
    bool is_full = turn && turn->definitions.size + turn->records.size >= TURN_BYTES;

    if (turn && !is_full && !turn->marks && !turn->drops && !turn->is_trial)
        return turn;
    end_run(recorder);
    if (is_full)
        start_turn(recorder);
    if (!(turn = calloc(1, sizeof *turn))) {
        break_off(recorder, "the journal is out of memory");
        return NULL;
    }
    turn->recorder = recorder;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist keeps its links whole
    DL_APPEND(recorder->turns, turn);
    if (!evtimer_pending(recorder->timer, NULL))
        loop_after(recorder->timer, SYNC_DELAY_SECONDS);
    return turn;
}

static void try_disk(struct recorder *recorder)
{
    struct turn *turn = open_turn(recorder);

    if (!turn)
        return;

    size_t offset = journal_begin(&turn->records, RECORD_RESUMED);
    uint8_t *padding = pack_extend(&turn->records, TRIAL_BYTES);
    if (padding)
        memset(padding, 0, TRIAL_BYTES);
    journal_end(&turn->records, offset);
    turn->is_trial = true;
}

static void on_timer(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct recorder *recorder = context;

    if (recorder->owes_commit)
        recorder_commit(recorder);
    if (recorder->broken && !recorder->running && !recorder->turns)
        try_disk(recorder);
    else if (recorder->broken)
        loop_after(recorder->timer, RETRY_SECONDS);
    start_turn(recorder);
}

/* The turn to record `size` bytes about `backlog` in, or NULL while the recorder is broken. */
static struct turn *turn_for(struct recorder *recorder, struct backlog *backlog, size_t size)
{
    if (!recorder->broken && (recorder->waiting_bytes += size) > MOST_WAITING_BYTES &&
        recorder->running)
        break_off(recorder, "the journal's disk does not keep up");

    struct turn *turn = recorder->broken ? NULL : open_turn(recorder);
    if (turn && backlog->defined_in != recorder->epoch) {
        size_t offset = journal_begin(&turn->definitions, RECORD_SERIES);

        pack_u32(&turn->definitions, backlog->id);
        pack_u8(&turn->definitions, backlog->kind);
        pack_u32(&turn->definitions, backlog->step);
        pack_string(&turn->definitions, backlog->path);
        journal_end(&turn->definitions, offset);
        backlog->defined_in = recorder->epoch;
    }
    return turn;
}

void recorder_add_sample(struct recorder *recorder, struct backlog *backlog,
                         const struct sample *sample)
{
    struct turn *turn = turn_for(recorder, backlog, sizeof *sample);

    if (!turn)
        return;
    if (recorder->run.count == SAMPLES_A_RECORD || recorder->run.time != sample->time ||
        recorder->run.hosts != sample->hosts)
        end_run(recorder);
    if (recorder->run.count++ == 0) {
        recorder->run.offset = journal_begin(&turn->records, RECORD_SAMPLES);
        pack_u32(&turn->records, recorder->run.time = sample->time);
        pack_u32(&turn->records, recorder->run.hosts = sample->hosts);
    }
    pack_u32(&turn->records, backlog->id);
    pack_double(&turn->records, sample->value);
}

void recorder_add_backlog(struct recorder *recorder, struct backlog *backlog)
{
    struct turn *turn = turn_for(recorder, backlog, backlog->count * sizeof *backlog->samples);

    if (!turn)
        return;
    end_run(recorder);

    size_t offset = journal_begin(&turn->records, RECORD_BACKLOG);
    pack_u32(&turn->records, backlog->id);
    for (uint32_t i = 0; i < backlog->count; i++) {
        pack_u32(&turn->records, backlog->samples[i].time);
        pack_u32(&turn->records, backlog->samples[i].hosts);
        pack_double(&turn->records, backlog->samples[i].value);
    }
    journal_end(&turn->records, offset);
}

void recorder_add_position(struct recorder *recorder, struct backlog *backlog, const void *position,
                           size_t size)
{
    struct turn *turn = turn_for(recorder, backlog, size);

    if (!turn)
        return;
    end_run(recorder);

    size_t offset = journal_begin(&turn->records, RECORD_POSITION);
    pack_u32(&turn->records, backlog->id);
    pack_u32(&turn->records, backlog->samples[0].time);
    pack_bytes(&turn->records, position, size);
    journal_end(&turn->records, offset);
}

/* Where to put a record that is about no one series, or NULL while the recorder is broken. */
static struct pack *open_records(struct recorder *recorder)
{
    struct turn *turn = recorder->broken ? NULL : open_turn(recorder);

    if (!turn)
        return NULL;
    end_run(recorder);
    return &turn->records;
}

void recorder_note_doubt(struct recorder *recorder, const struct doubt *doubt)
{
    bool is_known = recorder->doubt_epoch == recorder->epoch &&
                    recorder->doubt.since == doubt->since && recorder->doubt.lead == doubt->lead;
    struct pack *records = is_known ? NULL : open_records(recorder);

    if (!records)
        return;

    size_t offset = journal_begin(records, RECORD_DOUBT);
    pack_u32(records, doubt->since);
    pack_u32(records, doubt->lead);
    journal_end(records, offset);
    recorder->doubt = *doubt;
    recorder->doubt_epoch = recorder->epoch;
}

void recorder_add_redating(struct recorder *recorder, const struct redating *redating)
{
    struct pack *records = open_records(recorder);

    if (!records)
        return;

    size_t offset = journal_begin(records, RECORD_REDATING);
    pack_u32(records, redating->after);
    pack_u64(records, (uint64_t)redating->seconds);
    journal_end(records, offset);
}

void recorder_commit(struct recorder *recorder)
{
    struct turn *turn = open_turn(recorder);

    recorder->owes_commit = !turn;
    if (turn)
        turn->commits = true;
    start_turn(recorder);
}

void recorder_mark(struct recorder *recorder)
{
    struct turn *turn = open_turn(recorder);

    recorder->epoch++;
    if (turn)
        turn->marks = true;
}

void recorder_drop(struct recorder *recorder, bool needs_rest)
{
    struct turn *turn = needs_rest && recorder->broken ? NULL : open_turn(recorder);

    if (!turn)
        return;
    turn->drops = true;
    turn->drop_needs_rest = needs_rest;
}

static int recover(struct recorder *recorder, const char *folder, struct backlog_table *table,
                   struct error *error)
{
    uint64_t damaged;

    recorder->folder = folder;
    if (open_journal(recorder, error) < 0)
        return errno == EROFS || errno == ENOSPC || errno == EDQUOT ? 0 : -1;
    if (records_recover(recorder->journal, table, &damaged, error) < 0)
        return -1;
    if (damaged > 0)
        log_warning("passed over %ju torn or damaged bytes of the journal in %s",
                    (uintmax_t)damaged, folder);
    return 0;
}

struct recorder *recorder_create(struct event_base *base, const char *folder,
                                 struct backlog_table *table, struct problems *problems,
                                 const struct recorder_handlers *handlers, struct error *error)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);

    if (!recorder) {
        error_no_memory(error);
        return NULL;
    }
    *recorder = (struct recorder){.lock = -1,
                                  .thread = offload_create(base, 1),
                                  .timer = evtimer_new(base, on_timer, recorder),
                                  .problems = problems,
                                  .handlers = *handlers,
                                  .epoch = 1};
    if (!recorder->thread || !recorder->timer)
        error_system(error, "cannot start the journal");
    else if (recover(recorder, folder, table, error) == 0)
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;

    struct offload *thread = recorder->thread;
    recorder->thread = NULL;
    offload_destroy(thread);
    while (recorder->turns)
        on_turn_done(take_turn(recorder), false);
    problem_forget(recorder->problems, &recorder->problem);
    loop_free_event(recorder->timer);
    journal_close(recorder->journal);
    file_close(recorder->lock);
    free(recorder);
}
