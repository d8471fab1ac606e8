#include "worker/reports.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "control/control.h"
#include "worker/process.h"
#include "worker/wrapping.h"

/* While the head is in no hurry, reports cost less in batches. */
static const double BATCH_SECONDS = 0.004;
/* Live output is gathered into pieces, each of which the head has to index. */
static const double LIVE_SECONDS = 0.05;

/* What has been loaded is sent at once, so this bounds the link's backlog too. */
enum { MOST_LOADS = 4 };

struct reports {
    struct worker *worker;
    struct attempt *due;
    struct attempt *to_load; /* waiting until there are fewer loads */
    unsigned loads;
    struct event *timer;
    double timer_at; /* 0 while it is off */
};

static struct reports *reports_of(const struct attempt *attempt)
{
    return attempt->job->worker->reports;
}

static void move(struct attempt *attempt, struct attempt **list)
{
    if (attempt->report.list)
        DL_DELETE2(*attempt->report.list, attempt, report.prev, report.next);
    attempt->report.list = list;
    if (list)
        DL_APPEND2(*list, attempt, report.prev, report.next);
}

static uint64_t size_of(const struct attempt *attempt, int stream)
{
    return attempt->report.cut ? attempt->report.cut_at[stream] : attempt->output[stream].size;
}

static uint64_t unsent(const struct attempt *attempt, int stream)
{
    return size_of(attempt, stream) - attempt->report.sent[stream];
}

/* The stream that is less behind goes first, so a flood on one does not hold up the other. */
static int stream_to_send(const struct attempt *attempt)
{
    uint64_t output = unsent(attempt, STREAM_OUTPUT), errors = unsent(attempt, STREAM_ERRORS);

    if (errors > 0 && (output == 0 || errors < output))
        return STREAM_ERRORS;
    return output > 0 ? STREAM_OUTPUT : -1;
}

/* Returns how many of the bytes went into the frame. */
static size_t send_printed(struct attempt *attempt, int stream, const uint8_t *bytes, size_t size)
{
    size = (size_t)MIN(MIN(size, WIRE_CHUNK), unsent(attempt, stream));
    message_send(attempt->job->worker->link,
                 &(Pb__Printed){MESSAGE(printed), .attempt = attempt->start.attempt,
                                .stream = (uint32_t)stream, .data = message_bytes(bytes, size)});
    attempt->report.sent[stream] += size;
    return size;
}

/* Returns false if the bytes have to come from the disk first. */
static bool send_output(struct attempt *attempt, int stream)
{
    struct reports *reports = reports_of(attempt);
    struct report *report = &attempt->report;
    size_t size;
    const uint8_t *bytes = capture_peek(&attempt->output[stream], report->sent[stream], &size);

    if (bytes) {
        send_printed(attempt, stream, bytes, size);
    } else if (!report->loading && reports->loads == MOST_LOADS) {
        move(attempt, &reports->to_load);
    } else if (!report->loading) {
        reports->loads++;
        report->loading = true;
        report->load_stream = stream;
        report->load_offset = report->sent[stream];
        capture_load(&attempt->output[stream], report->load_offset);
    }
    return bytes != NULL;
}

static Pb__Started describe_start(const struct attempt *attempt)
{
    return (Pb__Started){MESSAGE(started), .attempt = attempt->start.attempt,
                         .pid = (uint32_t)attempt->pid, .age = clock_monotonic() - attempt->since};
}

static void send_started(struct attempt *attempt)
{
    Pb__Started started = describe_start(attempt);

    message_send(attempt->job->worker->link, &started);
    attempt->report.start_due = false;
}

static void send_running(struct attempt *attempt)
{
    const struct usage *usage = process_usage(attempt->process);
    Pb__Use use = usage_describe(usage);
    Pb__Curve curve;

    if (usage->curve && curve_whole_seconds(usage->curve) > attempt->report.curve_sent) {
        attempt->report.curve_sent = curve_whole_seconds(usage->curve);
        curve = curve_describe(usage->curve);
        use.curve = curve.n_cpu > 1 ? &curve : NULL;
    }
    message_send(attempt->job->worker->link,
                 &(Pb__Running){MESSAGE(running), .attempt = attempt->start.attempt,
                                .seconds = usage->seconds, .use = &use,
                                .memory = (uint64_t)usage->memory, .gpu_use = (float)usage->gpu.use,
                                .gpu_memory = (uint64_t)usage->gpu.memory});
    attempt->report.use_due = false;
}

static void send_finished(struct attempt *attempt)
{
    const struct process_end *end = &attempt->end;
    Pb__Use use = end->use;
    Pb__Curve curve;

    if (end->curve) {
        curve = curve_describe(end->curve);
        use.curve = &curve;
    }
    message_send(attempt->job->worker->link,
                 &(Pb__Finished){MESSAGE(finished), .attempt = attempt->start.attempt,
                                 .outcome = end->outcome, .code = end->code,
                                 .seconds = end->seconds, .use = &use,
                                 .output_size = size_of(attempt, STREAM_OUTPUT),
                                 .errors_size = size_of(attempt, STREAM_ERRORS),
                                 .returns_files = wrapping_returns_files(attempt->job)});
    attempt->report.told_finished = true;
}

/* Returns false if there is nothing to send now. */
static bool send_next_frame(struct attempt *attempt)
{
    bool live = attempt->job->spec->flags & JOB_LIVE;
    int stream = live || attempt->report.told_finished ? stream_to_send(attempt) : -1;

    if (attempt->report.start_due)
        send_started(attempt);
    else if (attempt->report.use_due && attempt->process)
        send_running(attempt);
    else if (stream >= 0)
        return send_output(attempt, stream);
    else if (attempt->state == ATTEMPT_FINISHED && !attempt->report.told_finished)
        send_finished(attempt);
    else
        return false;
    return true;
}

void reports_send(struct reports *reports)
{
    const struct link *link = reports->worker->link;

    /* In turns, so that one large output delays no other result. */
    while (link && link_backlog(link) < WIRE_BACKLOG) {
        if (reports->to_load && reports->loads < MOST_LOADS)
            move(reports->to_load, &reports->due);

        struct attempt *attempt = reports->due;
        if (!attempt)
            return;
        move(attempt, NULL);
        if (send_next_frame(attempt))
            move(attempt, &reports->due);
    }
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct reports *reports = context;

    reports->timer_at = 0;
    reports_send(reports);
}

static void send_within(struct reports *reports, double seconds)
{
    double due = clock_monotonic() + seconds;

    if (seconds == 0) {
        reports_send(reports);
    } else if (reports->timer_at == 0 || due < reports->timer_at) {
        reports->timer_at = due;
        loop_after(reports->timer, seconds);
    }
}

static bool is_reported(const struct attempt *attempt)
{
    return !attempt->released && !attempt->report.suspended;
}

static void report_within(struct attempt *attempt, double seconds)
{
    struct reports *reports = reports_of(attempt);

    if (is_reported(attempt) && attempt->report.list != &reports->due)
        move(attempt, &reports->due);
    send_within(reports, seconds);
}

void report_start(struct attempt *attempt)
{
    attempt->report.start_due = true;
    report_within(attempt, BATCH_SECONDS);
}

void report_use(struct attempt *attempt)
{
    attempt->report.use_due = true;
    report_within(attempt, BATCH_SECONDS);
}

void report_output(struct attempt *attempt, int stream)
{
    uint32_t flags = attempt->job->spec->flags;
    double seconds = flags & JOB_INTERACTIVE ? BATCH_SECONDS : LIVE_SECONDS;

    if (flags & JOB_LIVE)
        report_within(attempt, unsent(attempt, stream) >= WIRE_CHUNK ? 0 : seconds);
}

void report_end(struct attempt *attempt, bool hurry)
{
    report_within(attempt, hurry ? 0 : BATCH_SECONDS);
}

void report_start_now(struct attempt *attempt)
{
    const struct report *report = &attempt->report;

    if (is_reported(attempt) && !report->told_finished && (report->start_due || !attempt->pid))
        send_started(attempt);
}

void report_cut_output(struct attempt *attempt)
{
    attempt->report.cut = true;
    memcpy(attempt->report.cut_at, attempt->report.sent, sizeof attempt->report.cut_at);
}

static void lose_output(struct attempt *attempt, uint32_t error)
{
    report_cut_output(attempt);
    attempt->end.outcome = TASK_OUTPUT_LOST;
    attempt->end.code = error;
    if (attempt->process)
        process_stop(attempt->process, TASK_OUTPUT_LOST, error);
    /* Only a new connection lets us take back the sizes that the head was promised. */
    if (attempt->report.told_finished)
        link_finish(attempt->job->worker->link, "cannot read a task's output back");
}

static void end_load(struct attempt *attempt)
{
    reports_of(attempt)->loads -= attempt->report.loading;
    attempt->report.loading = false;
}

void report_take_loaded(void *context, const uint8_t *bytes, size_t size)
{
    struct attempt *attempt = context;
    const struct report *report = &attempt->report;
    int stream = report->load_stream;

    /* The connection may have started over meanwhile. */
    bool wanted = is_reported(attempt) && report->sent[stream] == report->load_offset &&
                  (report->told_finished || attempt->job->spec->flags & JOB_LIVE);
    if (wanted && !bytes)
        lose_output(attempt, (uint32_t)errno);
    for (size_t done = 0; wanted && bytes && done < size && unsent(attempt, stream) > 0;)
        done += send_printed(attempt, stream, bytes + done, size - done);
    end_load(attempt);
    report_within(attempt, 0);
}

void report_suspend(struct attempt *attempt)
{
    move(attempt, NULL);
    attempt->report.suspended = true;
}

void report_resume(struct attempt *attempt, const Pb__Resume *resume)
{
    const uint64_t received[] = {resume->output_received, resume->errors_received};
    struct report *report = &attempt->report;

    if (!report->suspended)
        return;
    for (int stream = 0; stream < 2; stream++)
        report->sent[stream] = received[stream] <= size_of(attempt, stream) ? received[stream] : 0;
    report->suspended = report->told_finished = false;
    report->curve_sent = 0;
    report->use_due = attempt->process && process_usage(attempt->process)->seconds > 0;
    report_within(attempt, 0);
}

void report_forget(struct attempt *attempt)
{
    move(attempt, NULL);
    if (attempt->report.loading)
        send_within(reports_of(attempt), BATCH_SECONDS);
    end_load(attempt);
}

Pb__Held *report_describe_held(const struct attempt *attempt, struct arena *arena)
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

struct reports *reports_create(struct worker *worker)
{
    struct reports *reports = calloc(1, sizeof *reports);

    if (reports && (reports->timer = evtimer_new(worker->base, on_timer, reports))) {
        reports->worker = worker;
        return reports;
    }
    free(reports);
    return NULL;
}

void reports_destroy(struct reports *reports)
{
    if (reports)
        loop_free_event(reports->timer);
    free(reports);
}
