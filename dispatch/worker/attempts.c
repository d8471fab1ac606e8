#include "worker/attempts.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "control/control.h"
#include "worker/preparation.h"
#include "worker/process.h"
#include "worker/reports.h"

/* A task sent ahead goes back after this long, since the one before it is evidently not short. */
static const double PATIENCE_SECONDS = 0.2;

/* A scheduler signals all the processes of an allocation, in no order. */
static const double DOUBT_SECONDS = 0.5;

struct attempts {
    struct worker *worker;
    struct attempt *by_id;
    struct attempt *queue;
    unsigned used_slots;
    struct event *patience, *doubts;
    bool given_up;
};

static struct attempt *find(const struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt;

    HASH_FIND(hh, attempts->by_id, &id, sizeof id, attempt);
    return attempt;
}

static void attempt_free(struct attempt *attempt)
{
    if (attempt->state == ATTEMPT_QUEUED)
        DL_DELETE(attempt->all->queue, attempt);
    HASH_DEL(attempt->all->by_id, attempt);
    report_forget(attempt);
    capture_release(&attempt->output[STREAM_OUTPUT]);
    capture_release(&attempt->output[STREAM_ERRORS]);
    job_drop(attempt->job);
    free(attempt->end.curve);
    free(attempt);
}

static void give_back(struct attempt *attempt)
{
    struct link *link = attempt->all->worker->link;

    message_send(link, &(Pb__Returned){MESSAGE(returned), .attempt = attempt->start.attempt});
    attempt_free(attempt);
}

static bool cannot_start(const struct job *job)
{
    return job->state == JOB_UNFIT || job->state == JOB_HELD_UP;
}

/* The head takes these back on hearing that their job cannot start, if it still wants the job. */
static void drop_unstarted(struct attempt *attempt)
{
    if (attempt->job->wanted)
        attempt_free(attempt);
    else
        give_back(attempt);
}

/* ---- Running ---- */

/* The task waits while the disk is behind, unless its output is being thrown away. */
static void pace_output(void *context)
{
    const struct attempt *attempt = context;
    bool full = capture_is_full(&attempt->output[0]) || capture_is_full(&attempt->output[1]);

    if (attempt->process)
        process_set_reading(attempt->process, !full || attempt->output_failed || attempt->released);
}

static void on_output(void *context, int stream, const void *bytes, size_t size)
{
    struct attempt *attempt = context;
    uint64_t so_far = attempt->output[0].size + attempt->output[1].size;

    if (attempt->output_failed || attempt->released)
        return;
    errno = EDQUOT;
    if (so_far + size > attempt->job->output_quota ||
        capture_append(&attempt->output[stream], bytes, size) < 0) {
        attempt->output_failed = true;
        if (attempt->process)
            process_stop(attempt->process, TASK_OUTPUT_LOST, (uint32_t)errno);
        return;
    }
    if (capture_is_full(&attempt->output[stream]))
        pace_output(attempt);
    report_output(attempt, stream);
}

static void on_started(void *context, pid_t pid)
{
    struct attempt *attempt = context;

    attempt->state = ATTEMPT_RUNNING;
    attempt->pid = pid;
    report_start(attempt);
    attempt->job->starting--;
    preparation_advance(attempt->job);
}

static void on_measured(void *context)
{
    report_use(context);
}

static bool may_have_died_with_node(const struct attempt *attempt)
{
    const struct process_end *end = &attempt->end;
    uint32_t signal = end->outcome == TASK_SIGNALLED ? end->code
                      : end->outcome == TASK_EXITED  ? end->code - 128 /* as a shell tells it */
                                                     : 0;

    return attempt->all->worker->settings->transient &&
           (signal == SIGTERM || signal == SIGUSR1 || signal == SIGUSR2);
}

static void finish(struct attempt *attempt)
{
    struct attempts *attempts = attempt->all;
    const struct attempt *next = attempts->queue;
    bool busy_for_a_while = next && next->next && next->next->next;

    attempt->process = NULL;
    if (attempt->released) {
        attempt->state = ATTEMPT_FINISHED;
        attempt_free(attempt);
        return;
    }
    /* To the head it then still runs, and is lost with the node. */
    if (!attempt->doubted &&
        (attempt->end.outcome == TASK_MOVED ? attempts->given_up
                                            : may_have_died_with_node(attempt))) {
        attempt->doubted = true;
        loop_after(attempts->doubts, DOUBT_SECONDS);
        return;
    }
    attempt->state = ATTEMPT_FINISHED;
    /* A cancel must not wait for a disk. */
    if (attempt->end.outcome == TASK_CANCELLED &&
        (capture_is_hung(&attempt->output[0]) || capture_is_hung(&attempt->output[1])))
        report_cut_output(attempt);
    report_end(attempt, !busy_for_a_while);
}

static void on_doubts_over(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct attempts *attempts = context;
    struct attempt *attempt, *following;

    HASH_ITER (hh, attempts->by_id, attempt, following)
        if (attempt->doubted && attempt->state != ATTEMPT_FINISHED && !attempts->given_up &&
            !attempts->worker->stopping)
            finish(attempt);
}

static void on_ended(void *context, const struct process_end *end, bool hung)
{
    struct attempt *attempt = context;
    struct attempts *attempts = attempt->all;
    struct job *job = job_hold(attempt->job);

    attempt->end = *end;
    attempts->used_slots -= attempt->start.cpus;
    job->starting -= attempt->state == ATTEMPT_STARTING;
    /* A task of a gang cannot go elsewhere, since the others have begun. */
    if (hung && !attempt->was_held && job->spec->kind != JOB_GANG)
        drop_unstarted(attempt);
    else
        finish(attempt);
    preparation_advance(job);
    job_drop(job);
    attempts_advance(attempts);
}

static bool only_holds(const struct attempt *attempt)
{
    return attempt->start.holds_only && attempt->state == ATTEMPT_RUNNING;
}

static void stop(struct attempt *attempt)
{
    if (attempt->process)
        process_stop(attempt->process, TASK_CANCELLED, 0);
    else
        on_ended(attempt,
                 &(struct process_end){.outcome = TASK_CANCELLED,
                                       .seconds = clock_monotonic() - attempt->since,
                                       .use = {MESSAGE(use)}},
                 false);
}

static void run(struct attempt *attempt)
{
    static const struct process_handlers handlers = {on_started, on_output, on_measured, on_ended};
    struct error error;

    DL_DELETE(attempt->all->queue, attempt);
    attempt->state = ATTEMPT_STARTING;
    attempt->since = clock_monotonic();
    if (attempt->start.holds_only) {
        attempt->all->used_slots += attempt->start.cpus;
        attempt->state = ATTEMPT_RUNNING;
        report_start(attempt);
        return;
    }
    attempt->process = process_start(attempt->job, &attempt->start, &handlers, attempt, &error);
    if (attempt->process) {
        attempt->all->used_slots += attempt->start.cpus;
        attempt->job->starting++;
        return;
    }

    attempt->end = (struct process_end){
        .outcome = TASK_NOT_STARTED, .code = (uint32_t)errno, .use = {MESSAGE(use)}};
    char message[sizeof error.text + sizeof "vagus: \n"];
    snprintf(message, sizeof message, "vagus: %s\n", error.text);
    on_output(attempt, STREAM_ERRORS, message, strlen(message));
    finish(attempt);
}

void attempts_advance(struct attempts *attempts)
{
    bool full = false;

    for (struct attempt *attempt = attempts->queue, *following; attempt; attempt = following) {
        unsigned cpus = attempt->start.cpus;

        following = attempt->next;
        if (cannot_start(attempt->job)) {
            drop_unstarted(attempt);
        } else if (attempt->job->state == JOB_READY && !attempts->given_up) {
            bool needs_slots = cpus > 0 && !attempt->start.at_once;

            full |= needs_slots && attempts->used_slots + cpus > attempts->worker->slots;
            if (!full || !needs_slots)
                run(attempt);
        }
    }
    if (attempts->queue && !evtimer_pending(attempts->patience, NULL))
        loop_after(attempts->patience, PATIENCE_SECONDS);
}

void attempts_confirm_starts(struct attempts *attempts, const struct job *job)
{
    for (struct attempt *attempt = attempts->by_id; attempt; attempt = attempt->hh.next)
        if (attempt->job == job && attempt->state != ATTEMPT_QUEUED)
            report_start_now(attempt);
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

static struct attempt *attempt_create(struct attempts *attempts, struct job *job,
                                      const Pb__Start *start)
{
    static const struct capture_handlers handlers = {pace_output, report_take_loaded};
    size_t command_size = strlen(start->command) + 1;
    struct attempt *attempt =
        malloc(sizeof *attempt + start->arguments.len + start->variables.len + command_size);

    if (!attempt)
        return NULL;
    struct capture empty = {.job = job, .handlers = &handlers, .context = attempt};
    *attempt = (struct attempt){.all = attempts,
                                .job = job,
                                .start = *start,
                                .since = clock_monotonic(),
                                .output = {empty, empty}};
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

    if (!job || cannot_start(job))
        return 0; /* the head is told that none of its attempts will start */

    struct attempt *attempt =
        find(attempts, start->attempt) ? NULL : attempt_create(attempts, job, start);
    if (!attempt)
        return -1;
    job_hold(job);
    DL_APPEND(attempts->queue, attempt);
    attempts_advance(attempts);
    return 0;
}

void attempts_abort(struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt = find(attempts, id);

    if (attempt && (attempt->process || only_holds(attempt)))
        stop(attempt);
    else if (attempt && attempt->state == ATTEMPT_QUEUED)
        give_back(attempt);
}

void attempts_evict(struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt = find(attempts, id);

    if (attempt && attempt->process)
        process_evict(attempt->process);
    else
        attempts_abort(attempts, id);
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

    if (attempt)
        report_resume(attempt, resume);
}

void attempts_release(struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt = find(attempts, id);

    if (!attempt)
        return;
    if (!attempt->process && !only_holds(attempt)) {
        attempt_free(attempt);
        return;
    }
    report_suspend(attempt);
    attempt->released = true;
    pace_output(attempt);
    stop(attempt);
}

void attempts_disconnect(struct attempts *attempts)
{
    struct attempt *attempt, *following;

    HASH_ITER (hh, attempts->by_id, attempt, following) {
        report_suspend(attempt);
        attempt->was_held = true;
        if (attempt->state == ATTEMPT_QUEUED)
            attempt_free(attempt);
    }
}

void attempts_give_up_all(struct attempts *attempts)
{
    attempts->given_up = true;
    for (struct attempt *attempt = attempts->by_id; attempt; attempt = attempt->hh.next)
        if (attempt->process)
            process_evict(attempt->process);
}

bool attempts_any_running(const struct attempts *attempts)
{
    for (const struct attempt *attempt = attempts->by_id; attempt; attempt = attempt->hh.next)
        if (attempt->process)
            return true;
    return false;
}

int attempts_list_held(const struct attempts *attempts, Pb__Hello *hello, struct arena *arena)
{
    hello->held = arena_alloc(arena, HASH_COUNT(attempts->by_id) * sizeof(Pb__Held *));
    if (!hello->held)
        return -1;
    for (const struct attempt *attempt = attempts->by_id; attempt; attempt = attempt->hh.next) {
        if (attempt->released)
            continue;

        Pb__Held *held = report_describe_held(attempt, arena);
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
    attempts->doubts = evtimer_new(worker->base, on_doubts_over, attempts);
    if (!attempts->patience || !attempts->doubts) {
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
    loop_free_event(attempts->doubts);
    free(attempts);
}
