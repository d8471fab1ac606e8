#include "worker/attempts.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "control/control.h"
#include "worker/capture.h"
#include "worker/process.h"

/* A task sent ahead goes back after this long, since the one before it is evidently not short. */
static const double PATIENCE_SECONDS = 0.2;
/* While tasks wait here the head is in no hurry, and reports cost less in batches. */
static const double BATCH_SECONDS = 0.004;
/* Live output is gathered into pieces, each of which the head has to index. */
static const double LIVE_SECONDS = 0.05;

struct attempt {
    struct attempts *all;
    struct job *job;
    Pb__Start start;
    enum { QUEUED, RUNNING, FINISHED } state;
    double since; /* when it was queued, then when it started */
    struct process *process;
    pid_t pid;
    struct capture output[2];
    bool output_failed;
    Pb__Finished end;

    bool released;  /* it is only waiting for its processes to go */
    bool suspended; /* since the connection was lost */
    bool told_started, told_finished;
    uint64_t sent[2];

    UT_hash_handle hh;
    struct attempt *prev, *next; /* in the queue, or the list of those with something to report */
    char texts[];                /* what `start` points to */
};

struct attempts {
    struct worker *worker;
    struct attempt *by_id;
    struct attempt *queue;
    struct attempt *to_report;
    unsigned used_slots;
    struct event *patience;
    struct event *report_timer;
    double report_at; /* 0 while the timer is off */
};

static struct attempt *find(const struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt;

    HASH_FIND(hh, attempts->by_id, &id, sizeof id, attempt);
    return attempt;
}

static void unlink_attempt(struct attempt *attempt)
{
    struct attempt **list =
        attempt->state == QUEUED ? &attempt->all->queue : &attempt->all->to_report;

    if (attempt->prev)
        DL_DELETE(*list, attempt);
    attempt->prev = attempt->next = NULL;
}

static void attempt_free(struct attempt *attempt)
{
    unlink_attempt(attempt);
    HASH_DEL(attempt->all->by_id, attempt);
    capture_release(&attempt->output[STREAM_OUTPUT]);
    capture_release(&attempt->output[STREAM_ERRORS]);
    job_drop(attempt->job);
    free(attempt);
}

/* ---- Reporting ---- */

static int stream_to_send(const struct attempt *attempt)
{
    int chosen = -1;

    /* The stream that is less behind goes first, so a flood on one does not hold up the other. */
    for (int stream = 0; stream < 2; stream++) {
        uint64_t unsent = attempt->output[stream].size - attempt->sent[stream];

        if (unsent > 0 && (chosen < 0 || unsent < attempt->output[0].size - attempt->sent[0]))
            chosen = stream;
    }
    return chosen;
}

static void send_output(struct attempt *attempt, int stream, struct link *link)
{
    uint64_t unsent = attempt->output[stream].size - attempt->sent[stream];
    uint32_t size = unsent < WIRE_CHUNK ? (uint32_t)unsent : WIRE_CHUNK;
    uint8_t buffer[WIRE_CHUNK];
    const void *bytes = capture_read(&attempt->output[stream], attempt->sent[stream], size, buffer);

    if (bytes)
        message_send(link, &(Pb__Printed){MESSAGE(printed), .attempt = attempt->start.attempt,
                                          .stream = (uint32_t)stream,
                                          .data = message_bytes(bytes, size)});
    else
        link_finish(link, "cannot read a task's output back");
    attempt->sent[stream] += size;
}

static Pb__Started describe_start(const struct attempt *attempt)
{
    return (Pb__Started){MESSAGE(started), .attempt = attempt->start.attempt,
                         .pid = (uint32_t)attempt->pid, .age = clock_monotonic() - attempt->since};
}

/* Returns false if there was nothing to send. */
static bool send_next_frame(struct attempt *attempt, struct link *link)
{
    bool live = attempt->job->spec->flags & JOB_LIVE;
    int stream = live || attempt->told_finished ? stream_to_send(attempt) : -1;

    if (!attempt->told_started) {
        Pb__Started started = describe_start(attempt);

        message_send(link, &started);
        attempt->told_started = true;
    } else if (stream >= 0) {
        send_output(attempt, stream, link);
    } else if (attempt->state == FINISHED && !attempt->told_finished) {
        message_send(link, &attempt->end);
        attempt->told_finished = true;
    } else {
        return false;
    }
    return true;
}

void attempts_report(struct attempts *attempts)
{
    struct link *link = attempts->worker->link;

    /* In turns, so that one large output delays no other result. */
    while (link && attempts->to_report && link_backlog(link) < WIRE_BACKLOG) {
        struct attempt *attempt = attempts->to_report;

        unlink_attempt(attempt);
        if (send_next_frame(attempt, link))
            DL_APPEND(attempts->to_report, attempt);
    }
}

static void on_report_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct attempts *attempts = context;

    attempts->report_at = 0;
    attempts_report(attempts);
}

static void report_within(struct attempt *attempt, double seconds)
{
    struct attempts *attempts = attempt->all;
    double due = clock_monotonic() + seconds;

    if (attempt->released || attempt->suspended)
        return;
    if (!attempt->prev)
        DL_APPEND(attempts->to_report, attempt);
    if (seconds == 0) {
        attempts_report(attempts);
    } else if (attempts->report_at == 0 || due < attempts->report_at) {
        attempts->report_at = due;
        loop_after(attempts->report_timer, seconds);
    }
}

/* ---- Running ---- */

static void on_started(void *context, pid_t pid)
{
    struct attempt *attempt = context;

    attempt->pid = pid;
    attempt->told_started = false;
    report_within(attempt, BATCH_SECONDS);
}

static void on_output(void *context, int stream, const void *bytes, size_t size)
{
    struct attempt *attempt = context;
    const struct job *job = attempt->job;

    if (attempt->output_failed || attempt->released)
        return;
    errno = EDQUOT;
    if (attempt->output[0].size + attempt->output[1].size + size > job->output_quota ||
        capture_append(&attempt->output[stream], bytes, size, job->worker->scratch) < 0) {
        attempt->output_failed = true;
        if (attempt->process)
            process_stop(attempt->process, TASK_OUTPUT_LOST, (uint32_t)errno);
    } else if (job->spec->flags & JOB_LIVE) {
        bool full = attempt->output[stream].size - attempt->sent[stream] >= WIRE_CHUNK;

        report_within(attempt, full ? 0 : LIVE_SECONDS);
    }
}

static void finish(struct attempt *attempt, const Pb__Finished *end)
{
    attempt->state = FINISHED;
    attempt->process = NULL;
    attempt->end = (Pb__Finished){
        MESSAGE(finished),
        .attempt = attempt->start.attempt,
        .outcome = end->outcome,
        .code = end->code,
        .seconds = end->seconds,
        .cpu_seconds = end->cpu_seconds,
        .output_size = attempt->output[STREAM_OUTPUT].size,
        .errors_size = attempt->output[STREAM_ERRORS].size,
    };

    const struct attempt *next = attempt->all->queue;
    if (attempt->released)
        attempt_free(attempt);
    else
        report_within(attempt, next && next->next && next->next->next ? BATCH_SECONDS : 0);
}

static void on_ended(void *context, const Pb__Finished *end)
{
    struct attempt *attempt = context;
    struct attempts *attempts = attempt->all;

    attempts->used_slots -= attempt->start.cpus;
    finish(attempt, end);
    attempts_advance(attempts);
}

static const struct process_handlers handlers = {on_started, on_output, on_ended};

static void leave_queue(struct attempt *attempt)
{
    unlink_attempt(attempt);
    attempt->state = RUNNING;
    attempt->since = clock_monotonic();
}

static void run(struct attempt *attempt)
{
    struct error error;

    leave_queue(attempt);
    attempt->process = process_start(attempt->job, &attempt->start, &handlers, attempt, &error);
    if (attempt->process) {
        attempt->all->used_slots += attempt->start.cpus;
        return;
    }

    Pb__Finished end = {.outcome = TASK_NOT_STARTED, .code = (uint32_t)errno};
    char message[sizeof error.text + sizeof "vagus: \n"];
    snprintf(message, sizeof message, "vagus: %s\n", error.text);
    on_output(attempt, STREAM_ERRORS, message, strlen(message));
    finish(attempt, &end);
}

void attempts_advance(struct attempts *attempts)
{
    bool full = false;

    for (struct attempt *attempt = attempts->queue, *following; attempt; attempt = following) {
        unsigned cpus = attempt->start.cpus;

        following = attempt->next;
        if (attempt->job->state == JOB_UNFIT) {
            attempt_free(attempt);
        } else if (attempt->job->state == JOB_READY) {
            full |= attempts->used_slots + cpus > attempts->worker->slots;
            if (!full || cpus == 0)
                run(attempt);
        }
    }
    if (attempts->queue && !evtimer_pending(attempts->patience, NULL))
        loop_after(attempts->patience, PATIENCE_SECONDS);
}

static void give_back(struct attempt *attempt)
{
    message_send(attempt->all->worker->link,
                 &(Pb__Returned){MESSAGE(returned), .attempt = attempt->start.attempt});
    attempt_free(attempt);
}

static void on_patience(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct attempts *attempts = context;
    double now = clock_monotonic();

    for (struct attempt *attempt = attempts->queue, *following; attempt; attempt = following) {
        following = attempt->next;
        if (attempt->start.ahead && now - attempt->since > PATIENCE_SECONDS / 2)
            give_back(attempt);
    }
    attempts_advance(attempts);
}

/* ---- Orders from the head ---- */

/* Copies the list to `*room`, and moves that on. */
static ProtobufCBinaryData keep_list(char **room, ProtobufCBinaryData field)
{
    struct string_list list = message_strings(field);
    ProtobufCBinaryData kept = message_bytes(*room, list.size);

    if (list.size > 0)
        *room = mempcpy(*room, list.bytes, list.size);
    return kept;
}

static struct attempt *attempt_create(struct attempts *attempts, const Pb__Start *start)
{
    size_t command_size = strlen(start->command) + 1;
    struct attempt *attempt =
        malloc(sizeof *attempt + start->arguments.len + start->variables.len + command_size);

    if (!attempt)
        return NULL;
    *attempt = (struct attempt){.all = attempts,
                                .start = *start,
                                .since = clock_monotonic(),
                                .output = {CAPTURE_EMPTY, CAPTURE_EMPTY},
                                .told_started = true};
    attempt->start.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__start__descriptor);

    char *room = attempt->texts;
    attempt->start.arguments = keep_list(&room, start->arguments);
    attempt->start.variables = keep_list(&room, start->variables);
    attempt->start.command = memcpy(room, start->command, command_size);
    HASH_ADD(hh, attempts->by_id, start.attempt, sizeof start->attempt, attempt);
    if (!HASH_ADD_FAILED(attempt))
        return attempt;
    free(attempt);
    return NULL;
}

int attempts_enqueue(struct attempts *attempts, const Pb__Start *start)
{
    struct job *job = jobs_find(attempts->worker, start->token);

    if (!job || job->state == JOB_UNFIT)
        return 0; /* the head has been told that none of its attempts will start */

    struct attempt *attempt =
        find(attempts, start->attempt) ? NULL : attempt_create(attempts, start);
    if (!attempt)
        return -1;
    attempt->job = job_hold(job);
    DL_APPEND(attempts->queue, attempt);
    attempts_advance(attempts);
    return 0;
}

void attempts_abort(struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt = find(attempts, id);

    if (attempt && attempt->state == RUNNING)
        process_stop(attempt->process, TASK_CANCELLED, 0);
    else if (attempt && attempt->state == QUEUED)
        give_back(attempt);
}

void attempts_signal(struct attempts *attempts, uint64_t id, int signal)
{
    struct attempt *attempt = find(attempts, id);

    if (attempt && attempt->process)
        process_signal(attempt->process, signal);
}

void attempts_resume(struct attempts *attempts, const Pb__Resume *resume)
{
    struct attempt *attempt = find(attempts, resume->attempt);
    const uint64_t received[] = {resume->output_received, resume->errors_received};

    if (!attempt || !attempt->suspended)
        return;
    for (int stream = 0; stream < 2; stream++)
        attempt->sent[stream] =
            received[stream] <= attempt->output[stream].size ? received[stream] : 0;
    attempt->suspended = attempt->told_finished = false;
    report_within(attempt, 0);
}

void attempts_release(struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt = find(attempts, id);

    if (!attempt)
        return;
    if (attempt->state != RUNNING) {
        attempt_free(attempt);
        return;
    }
    unlink_attempt(attempt);
    attempt->released = true;
    process_stop(attempt->process, TASK_CANCELLED, 0);
}

void attempts_disconnect(struct attempts *attempts)
{
    struct attempt *attempt, *following;

    HASH_ITER (hh, attempts->by_id, attempt, following) {
        unlink_attempt(attempt);
        attempt->suspended = true;
        if (attempt->state == QUEUED)
            attempt_free(attempt);
    }
}

static Pb__Held *describe_held(const struct attempt *attempt, struct arena *arena)
{
    struct {
        Pb__Held held;
        Pb__Start start;
        Pb__Started started;
    } *parts = arena_alloc(arena, sizeof *parts);

    if (!parts)
        return NULL;
    parts->start = attempt->start;
    parts->start.arguments.len = 0;
    parts->start.command = NULL;
    parts->started = describe_start(attempt);
    parts->held = (Pb__Held){MESSAGE(held), .start = &parts->start, .started = &parts->started};
    return &parts->held;
}

int attempts_list_held(const struct attempts *attempts, Pb__Hello *hello, struct arena *arena)
{
    hello->held = arena_alloc(arena, HASH_COUNT(attempts->by_id) * sizeof(Pb__Held *));
    if (!hello->held)
        return -1;
    for (const struct attempt *attempt = attempts->by_id; attempt; attempt = attempt->hh.next) {
        if (attempt->released)
            continue;

        Pb__Held *held = describe_held(attempt, arena);
        if (!held)
            return -1;
        hello->held[hello->n_held++] = held;
    }
    return 0;
}

struct attempts *attempts_create(struct worker *worker)
{
    struct attempts *attempts = calloc(1, sizeof *attempts);

    if (!attempts)
        return NULL;
    attempts->worker = worker;
    attempts->patience = evtimer_new(worker->base, on_patience, attempts);
    attempts->report_timer = evtimer_new(worker->base, on_report_timer, attempts);
    if (!attempts->patience || !attempts->report_timer) {
        attempts_destroy(attempts);
        return NULL;
    }
    return attempts;
}

void attempts_destroy(struct attempts *attempts)
{
    struct attempt *attempt, *following;

    if (!attempts)
        return;
    HASH_ITER (hh, attempts->by_id, attempt, following)
        attempt_free(attempt);
    loop_free_event(attempts->patience);
    loop_free_event(attempts->report_timer);
    free(attempts);
}
