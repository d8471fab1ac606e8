#include "dispatcher/watch.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "control/control.h"

struct progress {
    uint32_t tasks, running, succeeded, failed;
    uint32_t input_closed;
    uint32_t seconds_left; /* whole ones, only to tell a change by */
};

struct watch {
    uint32_t flags;
    uint32_t only_number; /* or CONTROL_NONE */
    struct pack known;    /* the bitmap of results that the client has */
    uint32_t first;       /* the index to send before others, or CONTROL_NONE */

    uint32_t next_result; /* a record's position; with WATCH_IN_ORDER, a task's index */
    uint32_t next_extent;
    uint32_t records_then, extents_then; /* for WATCH_SO_FAR */
    size_t notice_bytes;
    struct progress progress;

    uint32_t sending; /* the position of the record whose output is on its way, or TASKS_NONE */
    uint64_t sent;
};

void watch_destroy(struct watch *watch)
{
    if (watch)
        pack_release(&watch->known);
    free(watch);
}

static void stop_watching(struct session *session)
{
    watch_destroy(session->watch);
    session->watch = NULL;
}

static bool wants_task(const struct watch *watch, const struct job *job, uint32_t index)
{
    if (watch->only_number != CONTROL_NONE &&
        tasks_at(&job->tasks, index)->number != watch->only_number)
        return false;
    return index / 8 >= watch->known.size || !(watch->known.data[index / 8] >> index % 8 & 1);
}

static bool wants_output(const struct watch *watch)
{
    return !(watch->flags & (WATCH_NO_OUTPUT | WATCH_NO_RESULTS));
}

static int send_output(const struct session *session, const struct extent *piece)
{
    struct job *job = session->job;
    uint8_t bytes[WIRE_CHUNK];

    if (piece->size > sizeof bytes ||
        spool_read(&job->spool, piece->output, piece->size, bytes) < 0)
        return -1;
    session->send(session->link,
                  &(Pb__Output){MESSAGE(output), .index = piece->index,
                                .number = tasks_at(&job->tasks, piece->index)->number,
                                .node = nodes_name(job->dispatcher, piece->node),
                                .attempt = piece->attempt, .stream = piece->stream,
                                .offset = piece->offset,
                                .data = message_bytes(bytes, piece->size)});
    return 0;
}

static int send_more_of_result(const struct session *session)
{
    struct watch *watch = session->watch;
    const struct record *record = tasks_record(&session->job->tasks, watch->sending);
    uint8_t stream = watch->sent < record->sizes[STREAM_OUTPUT] ? STREAM_OUTPUT : STREAM_ERRORS;
    uint64_t offset = watch->sent - (stream == STREAM_ERRORS ? record->sizes[STREAM_OUTPUT] : 0);
    uint64_t left = record->sizes[stream] - offset;
    struct extent piece = {.attempt = record->attempt,
                           .offset = offset,
                           .output = record->output + watch->sent,
                           .size = left < WIRE_CHUNK ? (uint32_t)left : WIRE_CHUNK,
                           .index = record->index,
                           .node = record->node,
                           .stream = stream};

    watch->sent += piece.size;
    if (watch->sent == record->sizes[0] + record->sizes[1])
        watch->sending = TASKS_NONE;
    return send_output(session, &piece);
}

static void send_result(const struct session *session, uint32_t position)
{
    const struct job *job = session->job;
    const struct record *record = tasks_record(&job->tasks, position);
    struct string_list arguments = tasks_arguments(&job->tasks, record->index);
    bool live = job->spec.flags & JOB_LIVE;

    session->send(session->link,
                  &(Pb__Result){MESSAGE(result), .index = record->index,
                                .number = tasks_at(&job->tasks, record->index)->number,
                                .arguments = message_of_strings(arguments),
                                .node = nodes_name(job->dispatcher, record->node),
                                .start = record->start, .seconds = record->seconds,
                                .outcome = record->outcome, .code = record->code,
                                .attempts = tasks_count_attempts(&job->tasks, record->index),
                                .output_size = live ? 0 : record->sizes[0],
                                .errors_size = live ? 0 : record->sizes[1]});
    if (!live && wants_output(session->watch) && record->sizes[0] + record->sizes[1] > 0) {
        session->watch->sending = position;
        session->watch->sent = 0;
    }
}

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
        if (!job->ended && !(watch->flags & WATCH_SO_FAR))
            break;
    }
    return TASKS_NONE;
}

static uint32_t next_as_they_came(struct watch *watch, const struct job *job)
{
    while (watch->next_result < job->tasks.record_count &&
           watch->next_result < watch->records_then) {
        const struct record *record = tasks_record(&job->tasks, watch->next_result++);

        if (record->standing == STANDING_RESULT && wants_task(watch, job, record->index))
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
    if (first < job->tasks.count && first / 8 < watch->known.size &&
        tasks_at(&job->tasks, first)->done) {
        watch->known.data[first / 8] |= 1 << first % 8;
        return tasks_at(&job->tasks, first)->last_record;
    }
    return watch->flags & WATCH_IN_ORDER ? next_in_order(watch, job)
                                         : next_as_they_came(watch, job);
}

static const struct extent *next_extent(struct watch *watch, const struct job *job)
{
    while (wants_output(watch) && watch->next_extent < job->tasks.extent_count &&
           watch->next_extent < watch->extents_then) {
        const struct extent *extent = tasks_extent(&job->tasks, watch->next_extent++);

        if (wants_task(watch, job, extent->index))
            return extent;
    }
    return NULL;
}

static void send_notice(const struct session *session)
{
    const char *notice = (const char *)session->job->notices.data + session->watch->notice_bytes;

    session->send(session->link, &(Pb__Notice){MESSAGE(notice), .text = notice});
    session->watch->notice_bytes += strlen(notice) + 1;
}

/* Returns 0 if there was nothing to send. */
static int send_next(const struct session *session)
{
    struct watch *watch = session->watch;
    const struct job *job = session->job;

    if (watch->sending != TASKS_NONE)
        return send_more_of_result(session) < 0 ? -1 : 1;
    if (watch->notice_bytes < job->notices.size) {
        send_notice(session);
        return 1;
    }

    const struct extent *extent = next_extent(watch, job);
    if (extent)
        return send_output(session, extent) < 0 ? -1 : 1;

    uint32_t position = next_result(watch, job);
    if (position != TASKS_NONE)
        send_result(session, position);
    return position != TASKS_NONE;
}

void watch_report_progress(struct session *session)
{
    const struct job *job = session->job;
    struct watch *watch = session->watch;

    if (!watch || watch->sending != TASKS_NONE ||
        link_backlog(session->link) > 2 * (size_t)WIRE_BACKLOG)
        return;

    double left = job_seconds_left(job);
    struct progress now = {
        job->tasks.count,  job_running(job),  job->tasks.succeeded,
        job->tasks.failed, job->input_closed, isnan(left) ? 0 : (uint32_t)fmin(left, UINT32_MAX)};
    if (memcmp(&now, &watch->progress, sizeof now) == 0)
        return;
    watch->progress = now;

    session->send(session->link,
                  &(Pb__Progress){MESSAGE(progress), .tasks = now.tasks, .running = now.running,
                                  .succeeded = now.succeeded, .failed = now.failed,
                                  .input_closed = job->input_closed, .seconds_left = left});
}

static void send_ended(struct session *session)
{
    struct job *job = session->job;
    const struct watch *watch = session->watch;

    session->send(session->link,
                  &(Pb__Ended){MESSAGE(ended), .state = job_state(job),
                               .succeeded = job->tasks.succeeded, .failed = job->tasks.failed,
                               .never_run = job_waiting(job), .why = job_reason(job)});
    job->collected |= job->spec.kind != JOB_BATCH && watch->only_number == CONTROL_NONE &&
                      wants_output(watch) && !(watch->flags & WATCH_SO_FAR);
    stop_watching(session);
}

void watch_continue(struct session *session)
{
    struct error error;
    int status = 1;

    if (!session->watch)
        return;
    while (status > 0 && link_backlog(session->link) < WIRE_BACKLOG)
        status = send_next(session);
    if (status < 0) {
        error_system(&error, "the head cannot read the job's output");
        session_refuse(session, errno, error.text);
        stop_watching(session);
    } else if (status == 0 && (session->job->ended || session->watch->flags & WATCH_SO_FAR)) {
        send_ended(session);
    }
}

void watch_wake(struct job *job)
{
    for (struct session *session = job->sessions; session; session = session->next)
        watch_continue(session);
}

static int read_request(struct watch *watch, const struct job *job, const Pb__Watch *request,
                        struct error *error)
{
    watch->flags = request->flags;
    watch->only_number = request->one_task ? request->number : CONTROL_NONE;
    pack_raw(&watch->known, request->known.data, request->known.len);
    watch->first = request->interrupted ? request->index : CONTROL_NONE;
    while (watch->first < job->tasks.count && watch->known.size <= watch->first / 8 &&
           !watch->known.failed)
        pack_u8(&watch->known, 0);
    if (watch->known.failed)
        return error_no_memory(error);
    if (watch->only_number == CONTROL_NONE || !job->input_closed)
        return 0;
    return job_look_up_task(job, watch->only_number, error) == TASKS_NONE ? -1 : 0;
}

int watch_start(struct session *session, const Pb__Watch *request, struct error *error)
{
    const struct job *job = session->job;

    if (!job || session->watch)
        return error_set(error, EPROTO, "this connection has no job, or watches it already");

    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return error_no_memory(error);
    if (read_request(watch, job, request, error) < 0) {
        watch_destroy(watch);
        return -1;
    }
    watch->sending = TASKS_NONE;
    watch->records_then = watch->flags & WATCH_SO_FAR ? job->tasks.record_count : UINT32_MAX;
    watch->extents_then = watch->flags & WATCH_SO_FAR ? job->tasks.extent_count : UINT32_MAX;
    session->watch = watch;
    watch_continue(session);
    return 0;
}
