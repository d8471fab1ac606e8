/* A watch is a few cursors into the job's ledger and spool, so a slow client costs little memory
 * and holds up no task. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "control/control.h"
#include "dispatcher/clients/session.h"
#include "dispatcher/plan/why.h"
#include "dispatcher/store/spool.h"

/* A job is called stuck once it has been so at two looks, this far apart at first. */
static const double STUCK_SECONDS = 0.5, STUCK_PART_OF_AGE = 0.125;

struct progress {
    uint32_t tasks, running, succeeded, failed;
    uint32_t input_closed;
    uint32_t seconds_left; /* whole ones, only to tell a change by */
};

/* Output on its way: of one extent, or of a record's two streams. */
struct outflow {
    uint64_t attempt;
    const struct node *node;
    uint32_t index;
    uint64_t place;
    uint64_t offsets[2], left[2]; /* by control_stream */
};

struct watch {
    uint32_t flags;
    uint32_t only_number; /* or CONTROL_NONE */
    ARRAY(uint8_t) known; /* the bitmap of results that the client has */
    uint32_t first;       /* the index to send before others, or CONTROL_NONE */

    uint32_t next_result; /* a record's position; with WATCH_IN_ORDER, a task's index */
    size_t next_extent;
    size_t records_then, extents_then; /* for WATCH_SO_FAR */
    size_t notice_bytes;

    struct outflow outflow;
    struct spool_reader *reader;
    size_t records_read, extents_read; /* what the reader holds is good for those before these */

    struct progress progress;
    double began, next_look;
    unsigned stuck_looks;
};

void watch_destroy(struct watch *watch)
{
    if (!watch)
        return;
    spool_reader_destroy(watch->reader);
    array_release(&watch->known);
    free(watch);
}

static void stop_watching(struct session *session)
{
    nesting_end_wait(session);
    watch_destroy(session->watch);
    session->watch = NULL;
}

static bool wants_task(const struct watch *watch, const struct job *job, uint32_t index)
{
    const struct task *task = tasks_at(&job->tasks, index);

    if (watch->only_number != CONTROL_NONE && task->number != watch->only_number)
        return false;
    if (watch->flags & WATCH_OUT_OF_MEMORY && task->done &&
        tasks_record(&job->tasks, task->last_record)->outcome != TASK_OUT_OF_MEMORY)
        return false;
    return index / 8 >= watch->known.count || !(watch->known.items[index / 8] >> index % 8 & 1);
}

static bool wants_output(const struct watch *watch)
{
    return !(watch->flags & (WATCH_NO_OUTPUT | WATCH_NO_RESULTS));
}

/* ---- What comes next ---- */

static uint32_t next_in_order(struct watch *watch, const struct job *job)
{
    for (; watch->next_result < job->tasks.count; watch->next_result++) {
        const struct task *task = tasks_at(&job->tasks, watch->next_result);

        if (!wants_task(watch, job, watch->next_result))
            continue;
        if (task->done && task->last_record < watch->records_then) {
            watch->next_result++;
            return task->last_record;
        }
        if (!job_has_ended(job) && !(watch->flags & WATCH_SO_FAR))
            break;
    }
    return TASKS_NONE;
}

static uint32_t next_as_they_came(struct watch *watch, const struct job *job)
{
    while (watch->next_result < job->tasks.records.count &&
           watch->next_result < watch->records_then) {
        const struct record *record = tasks_record(&job->tasks, watch->next_result++);
        if (record->kind == RECORD_RESULT && wants_task(watch, job, record->index))
            return watch->next_result - 1;
    }
    return TASKS_NONE;
}

static uint32_t next_result(struct watch *watch, const struct job *job)
{
    uint32_t first = watch->first;

    if (watch->flags & WATCH_NO_RESULTS)
        return TASKS_NONE;
    watch->first = CONTROL_NONE;
    if (first < job->tasks.count && first / 8 < watch->known.count &&
        tasks_at(&job->tasks, first)->done) {
        watch->known.items[first / 8] |= 1 << first % 8;
        return tasks_at(&job->tasks, first)->last_record;
    }
    return watch->flags & WATCH_IN_ORDER ? next_in_order(watch, job)
                                         : next_as_they_came(watch, job);
}

static const struct extent *next_extent(struct watch *watch, const struct job *job)
{
    while (wants_output(watch) && !job->output_gone &&
           watch->next_extent < job->tasks.extents.count &&
           watch->next_extent < watch->extents_then) {
        const struct extent *extent = &job->tasks.extents.items[watch->next_extent++];
        if (!extent->discarded && wants_task(watch, job, extent->index))
            return extent;
    }
    return NULL;
}

/* ---- Sending ---- */

static void read_afresh(struct watch *watch, const struct job *job)
{
    spool_reader_forget(watch->reader);
    watch->records_read = job->tasks.records.count;
    watch->extents_read = job->tasks.extents.count;
}

static void begin_extent(struct watch *watch, const struct job *job, const struct extent *extent)
{
    if (watch->next_extent > watch->extents_read)
        read_afresh(watch, job);
    watch->outflow = (struct outflow){.attempt = extent->attempt,
                                      .node = extent->node,
                                      .index = extent->index,
                                      .place = extent->place};
    watch->outflow.offsets[extent->stream] = extent->offset;
    watch->outflow.left[extent->stream] = extent->size;
}

static void send_notice(const struct session *session, const char *text)
{
    session_send(session, &(Pb__Notice){MESSAGE(notice), .text = text});
}

static const char *why_turned_down(const struct job *job, const struct record *record)
{
    bool turned_down =
        record->node && record->outcome == TASK_NOT_STARTED && record->code == ENODEV;
    const struct tally *tally = turned_down ? tallies_find(&job->tallies, record->node) : NULL;

    return tally ? tally->why_unfit : NULL;
}

static void begin_result(const struct session *session, uint32_t position)
{
    struct watch *watch = session->watch;
    const struct job *job = session->job;
    const struct record *record = tasks_record(&job->tasks, position);
    Pb__Result result = {MESSAGE(result),
                         .index = record->index,
                         .number = tasks_at(&job->tasks, record->index)->number,
                         .arguments =
                             message_of_strings(tasks_arguments(&job->tasks, record->index)),
                         .node = record->node ? record->node->name : NULL,
                         .start = record->start,
                         .seconds = record->seconds,
                         .outcome = record->outcome,
                         .code = record->code,
                         .peak_memory = record->use.peak_memory,
                         .gpu_seconds = record->use.gpu_seconds,
                         .peak_gpu_memory = (uint64_t)record->use.peak_gpu_memory,
                         .why_unfit = why_turned_down(job, record),
                         .attempts = tasks_count_attempts(&job->tasks, record->index),
                         .output_size = job->output_gone ? 0 : record->sizes[STREAM_OUTPUT],
                         .errors_size = job->output_gone ? 0 : record->sizes[STREAM_ERRORS]};

    if (result.why_unfit && session->send != message_send) /* version 1 has no field for it */
        send_notice(session, result.why_unfit);
    session_send(session, &result);
    if (!wants_output(watch) || result.output_size + result.errors_size == 0)
        return;
    if (position >= watch->records_read)
        read_afresh(watch, job);
    watch->outflow = (struct outflow){.attempt = record->attempt,
                                      .node = record->node,
                                      .index = record->index,
                                      .place = record->place,
                                      .left = {result.output_size, result.errors_size}};
}

static bool is_sending_output(const struct watch *watch)
{
    return watch->outflow.left[STREAM_OUTPUT] + watch->outflow.left[STREAM_ERRORS] > 0;
}

enum advance { SENT, NOTHING_NOW, READING, FAILED };

static enum advance send_output(const struct session *session)
{
    struct outflow *outflow = &session->watch->outflow;
    enum control_stream stream = outflow->left[STREAM_OUTPUT] > 0 ? STREAM_OUTPUT : STREAM_ERRORS;
    uint64_t left = outflow->left[stream];
    const uint8_t *bytes;
    ssize_t size = spool_read(session->watch->reader, outflow->place,
                              left < WIRE_CHUNK ? left : WIRE_CHUNK, &bytes);

    if (size <= 0)
        return size == 0 ? READING : FAILED;
    session_send(session,
                 &(Pb__Output){MESSAGE(output), .index = outflow->index,
                               .number = tasks_at(&session->job->tasks, outflow->index)->number,
                               .node = outflow->node ? outflow->node->name : NULL,
                               .attempt = outflow->attempt, .stream = stream,
                               .offset = outflow->offsets[stream],
                               .data = message_bytes(bytes, (size_t)size)});
    outflow->place += (uint64_t)size;
    outflow->offsets[stream] += (uint64_t)size;
    outflow->left[stream] -= (uint64_t)size;
    return SENT;
}

static enum advance send_unsuccessful(const struct session *session)
{
    struct watch *watch = session->watch;
    const struct tasks *tasks = &session->job->tasks;

    while (job_has_ended(session->job) && watch->next_result < tasks->count) {
        uint32_t index = watch->next_result++;
        const struct task *task = tasks_at(tasks, index);

        if (!wants_task(watch, session->job, index) || tasks_has_succeeded(tasks, index))
            continue;
        if (task->done)
            begin_result(session, task->last_record);
        else
            session_send(
                session,
                &(Pb__Result){MESSAGE(result), .index = index, .number = task->number,
                              .arguments = message_of_strings(tasks_arguments(tasks, index)),
                              .outcome = TASK_CANCELLED});
        return SENT;
    }
    return NOTHING_NOW;
}

static enum advance send_next(const struct session *session)
{
    struct watch *watch = session->watch;
    const struct job *job = session->job;
    const struct extent *extent;
    uint32_t position;

    if (is_sending_output(watch))
        return send_output(session);
    if (watch->flags & WATCH_UNSUCCESSFUL)
        return send_unsuccessful(session);
    if (watch->notice_bytes < job->notices.count) {
        const char *notice = job->notices.items + watch->notice_bytes;
        send_notice(session, notice);
        watch->notice_bytes += strlen(notice) + 1;
    } else if ((extent = next_extent(watch, job))) {
        begin_extent(watch, job, extent);
    } else if ((position = next_result(watch, job)) != TASKS_NONE) {
        begin_result(session, position);
    } else {
        return NOTHING_NOW;
    }
    return SENT;
}

static void send_ended(struct session *session)
{
    struct job *job = session->job;
    const struct watch *watch = session->watch;

    session_send(session,
                 &(Pb__Ended){MESSAGE(ended), .state = job_state(job),
                              .succeeded = job->tasks.succeeded, .failed = job->tasks.failed,
                              .never_run = job_waiting(job), .why = job_reason(job)});
    if (job->terms.kind != JOB_BATCH && !(job->terms.flags & JOB_DETACHED) &&
        watch->only_number == CONTROL_NONE && wants_output(watch) && !(watch->flags & WATCH_SO_FAR))
        job_emit(job, &(Pb__Collected){MESSAGE(collected)});
    stop_watching(session);
}

void watch_continue(struct session *session)
{
    enum advance advance = SENT;
    struct error error;

    /* A link that has closed takes all and never has a backlog. */
    if (!session->watch || session->closed || session->refused)
        return;
    while (advance == SENT && link_backlog(session->link) < WIRE_BACKLOG)
        advance = send_next(session);
    if (advance == SENT) {
        session_await_drain(session);
    } else if (advance == FAILED) {
        error_system(&error, "the head cannot read the job's output");
        session_refuse(session, errno, error.text);
        stop_watching(session);
    } else if (advance == NOTHING_NOW &&
               (job_has_ended(session->job) || session->watch->flags & WATCH_SO_FAR)) {
        send_ended(session);
    }
}

/* ---- Now and then ---- */

static void report_progress(const struct session *session)
{
    const struct job *job = session->job;
    double left = plan_seconds_left(job);
    struct progress now = {
        job->tasks.count,         job_running(job),
        job->tasks.succeeded,     job->tasks.failed,
        job->input != INPUT_OPEN, isnan(left) ? 0 : (uint32_t)fmin(left, UINT32_MAX)};

    if (memcmp(&now, &session->watch->progress, sizeof now) == 0)
        return;
    session->watch->progress = now;
    session_send(session,
                 &(Pb__Progress){MESSAGE(progress), .tasks = now.tasks, .running = now.running,
                                 .succeeded = now.succeeded, .failed = now.failed,
                                 .input_closed = now.input_closed, .seconds_left = left});
}

static void report_if_stuck(const struct session *session)
{
    struct watch *watch = session->watch;
    double now = session->clients->state->now;
    struct error why;

    if (now < watch->next_look)
        return;
    watch->stuck_looks =
        !session->job->attempts && why_stuck(session->job, &why) ? watch->stuck_looks + 1 : 0;
    watch->next_look = now + fmax(STUCK_SECONDS, STUCK_PART_OF_AGE * (now - watch->began));
    if (watch->stuck_looks == 2) {
        error_prefix(&why, "waiting: ");
        send_notice(session, why.text);
    }
}

void watch_tick(struct session *session)
{
    if (!session->watch || is_sending_output(session->watch) ||
        link_backlog(session->link) > 2 * (size_t)WIRE_BACKLOG)
        return;
    report_progress(session);
    report_if_stuck(session);
}

/* ---- Starting ---- */

static int read_request(struct watch *watch, const struct job *job, const Pb__Watch *request,
                        struct error *error)
{
    watch->flags = request->flags;
    watch->only_number = request->one_task ? request->number : CONTROL_NONE;
    watch->first = request->interrupted ? request->index : CONTROL_NONE;
    watch->records_then = watch->flags & WATCH_SO_FAR ? job->tasks.records.count : SIZE_MAX;
    watch->extents_then = watch->flags & WATCH_SO_FAR ? job->tasks.extents.count : SIZE_MAX;

    if (array_extend(&watch->known, request->known.len) < 0 ||
        (watch->first < job->tasks.count && array_extend(&watch->known, watch->first / 8 + 1) < 0))
        return error_no_memory(error);
    if (request->known.len > 0)
        memcpy(watch->known.items, request->known.data, request->known.len);
    if (watch->only_number == CONTROL_NONE || job->input == INPUT_OPEN)
        return 0;
    return job_look_up_task(job, watch->only_number, error) == TASKS_NONE ? -1 : 0;
}

/* A task may well follow another of its own job. */
static bool holds_up(const struct watch *watch, const struct session *session)
{
    return !(watch->flags & (WATCH_SO_FAR | WATCH_IN_BACKGROUND)) &&
           (watch->only_number == CONTROL_NONE || session->job->id != session->ticket_job);
}

static void on_read(void *session)
{
    watch_continue(session);
}

int watch_start(struct session *session, const Pb__Watch *request, struct error *error)
{
    const struct job *job = session->job;
    double now = session->clients->state->now;

    if (!job || session->watch)
        return error_set(error, EPROTO, "this connection has no job, or watches it already");

    struct watch *watch = session->watch = malloc(sizeof *watch);
    if (!watch)
        return error_no_memory(error);
    *watch = (struct watch){
        .reader = spool_reader_create(session->clients->store, job->id, on_read, session),
        .began = now,
        .next_look = now + STUCK_SECONDS};
    if ((watch->reader ? read_request(watch, job, request, error) : error_no_memory(error)) < 0 ||
        (holds_up(watch, session) && nesting_begin_wait(session, error) < 0)) {
        stop_watching(session);
        return -1;
    }
    if (job->output_gone && wants_output(watch))
        send_notice(session, "the job's output is no longer kept");
    watch_continue(session);
    return 0;
}
