#include "attempts.h"

#include <math.h>
#include <signal.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/loop.h"
#include "control/job/outcome.h"

static const double PATIENCE_SECONDS = 0.2;

/* A worker reports on a steady task without --auto at this age, and then as its age triples. */
static const double FIRST_REPORT = 0.1, LONGEST_SILENCE = 10;

enum { TASK_MEMORY = 100 << 20 };

struct attempt {
    struct attempts *all;
    Pb__Start start; /* without its strings */
    enum { QUEUED, RUNNING, FINISHED } state;
    double length, since;
    struct event *timer; /* for its next report or its end; or for its return while it is queued */
    double report_age;
    Pb__Started started;
    Pb__Use use;
    Pb__Finished finished;
    bool suspended;
    UT_hash_handle hh;
    struct attempt *prev, *next;
};

static struct attempt *find(const struct attempts *attempts, uint64_t id)
{
    struct attempt *attempt;

    HASH_FIND(hh, attempts->by_id, &id, sizeof id, attempt);
    return attempt;
}

static void report(const struct attempt *attempt, const void *message)
{
    if (!attempt->suspended)
        message_send(attempt->all->link, message);
}

static Pb__Started *describe_start(struct attempt *attempt)
{
    attempt->started = (Pb__Started){MESSAGE(started), .attempt = attempt->start.attempt, .pid = 1,
                                     .age = clock_monotonic() - attempt->since};
    return &attempt->started;
}

static void vacate(struct attempt *attempt)
{
    attempt->all->used_slots -= attempt->start.cpus;
    attempt->all->fleet->running--;
}

static void drop(struct attempt *attempt)
{
    if (attempt->state == QUEUED)
        DL_DELETE(attempt->all->queue, attempt);
    else if (attempt->state == RUNNING)
        vacate(attempt);
    HASH_DEL(attempt->all->by_id, attempt);
    event_free(attempt->timer);
    free(attempt);
}

static void wait_for_next(struct attempt *attempt, double report_age)
{
    attempt->report_age = report_age;
    loop_after(attempt->timer,
               attempt->since + fmin(report_age, attempt->length) - clock_monotonic());
}

/* Returns its age. */
static double measure(struct attempt *attempt)
{
    double seconds = clock_monotonic() - attempt->since;

    attempt->use = (Pb__Use){MESSAGE(use), .basis = USE_SAMPLED, .cpu_seconds = seconds,
                             .peak_memory = TASK_MEMORY};
    return seconds;
}

static void advance(struct attempts *attempts)
{
    for (struct attempt *attempt; (attempt = attempts->queue);) {
        if (attempts->used_slots + attempt->start.cpus > attempts->fleet->slots)
            return;
        DL_DELETE(attempts->queue, attempt);
        attempts->used_slots += attempt->start.cpus;
        attempts->fleet->running++;
        attempt->state = RUNNING;
        attempt->since = clock_monotonic();
        wait_for_next(attempt, FIRST_REPORT);
        report(attempt, describe_start(attempt));
    }
}

static void end(struct attempt *attempt, enum task_outcome outcome, uint32_t code)
{
    if (attempt->state == QUEUED) {
        report(attempt, &(Pb__Returned){MESSAGE(returned), .attempt = attempt->start.attempt});
        drop(attempt);
    } else if (attempt->state == RUNNING) {
        double seconds = measure(attempt);

        evtimer_del(attempt->timer);
        vacate(attempt);
        attempt->state = FINISHED;
        attempt->finished = (Pb__Finished){MESSAGE(finished),  .attempt = attempt->start.attempt,
                                           .outcome = outcome, .code = code,
                                           .seconds = seconds, .use = &attempt->use};
        attempt->all->fleet->finished += outcome == TASK_EXITED;
        report(attempt, &attempt->finished);
    }
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct attempt *attempt = context;
    struct attempts *attempts = attempt->all;

    if (attempt->state == RUNNING && attempt->report_age < attempt->length) {
        double seconds = measure(attempt);

        report(attempt,
               &(Pb__Running){MESSAGE(running), .attempt = attempt->start.attempt,
                              .seconds = seconds, .use = &attempt->use, .memory = TASK_MEMORY});
        wait_for_next(attempt,
                      attempt->report_age + fmin(2 * attempt->report_age, LONGEST_SILENCE));
        return;
    }
    end(attempt, TASK_EXITED, 0);
    advance(attempts);
}

static int enqueue(struct attempts *attempts, const Pb__Start *start)
{
    struct string_list arguments = message_strings(start->arguments);
    struct attempt *attempt = malloc(sizeof *attempt);

    if (!attempt)
        return -1;
    *attempt =
        (struct attempt){.all = attempts,
                         .start = {MESSAGE(start), .token = start->token, .attempt = start->attempt,
                                   .index = start->index, .number = start->number,
                                   .cpus = start->cpus, .ahead = start->ahead},
                         .length = arguments.size ? strtod(arguments.bytes, NULL) : 0,
                         .timer = evtimer_new(attempts->fleet->base, on_timer, attempt)};
    if (attempt->timer)
        HASH_ADD(hh, attempts->by_id, start.attempt, sizeof(uint64_t), attempt);
    if (HASH_ADD_FAILED(attempt)) {
        loop_free_event(attempt->timer);
        free(attempt);
        return -1;
    }
    DL_APPEND(attempts->queue, attempt);
    if (start->ahead)
        loop_after(attempt->timer, PATIENCE_SECONDS);
    return 0;
}

static void resume(struct attempt *attempt)
{
    attempt->suspended = false;
    if (attempt->state == FINISHED)
        report(attempt, &attempt->finished);
}

int attempts_take_order(struct attempts *attempts, const Pb__Frame *frame)
{
    struct attempt *attempt;

    switch (frame->kind_case) {
    case PB__FRAME__KIND_BRIEF:
        if (!frame->brief->spec)
            return -1;
        message_send(attempts->link,
                     &(Pb__Prepared){MESSAGE(prepared), .token = frame->brief->spec->token});
        break;
    case PB__FRAME__KIND_START:
        if (!find(attempts, frame->start->attempt) && enqueue(attempts, frame->start) < 0)
            return -1;
        break;
    case PB__FRAME__KIND_ABORT:
        if ((attempt = find(attempts, frame->abort->attempt)))
            end(attempt, TASK_CANCELLED, SIGTERM);
        break;
    case PB__FRAME__KIND_RESUME:
        if ((attempt = find(attempts, frame->resume->attempt)))
            resume(attempt);
        break;
    case PB__FRAME__KIND_RELEASE:
        if ((attempt = find(attempts, frame->release->attempt)))
            drop(attempt);
        break;
    default:
        break;
    }
    advance(attempts);
    return 0;
}

void attempts_disconnect(struct attempts *attempts)
{
    struct attempt *attempt, *following;

    attempts->link = NULL;
    HASH_ITER (hh, attempts->by_id, attempt, following) {
        attempt->suspended = true;
        if (attempt->state == QUEUED)
            drop(attempt);
    }
}

int attempts_list_held(const struct attempts *attempts, Pb__Hello *hello)
{
    size_t count = HASH_COUNT(attempts->by_id);

    if (count == 0)
        return 0;

    Pb__Held *held = arena_alloc(&attempts->fleet->arena, count * sizeof *held);
    hello->held = arena_alloc(&attempts->fleet->arena, count * sizeof(Pb__Held *));
    if (!held || !hello->held)
        return -1;
    for (struct attempt *each = attempts->by_id; each; each = each->hh.next, held++) {
        *held = (Pb__Held){MESSAGE(held), .start = &each->start, .started = describe_start(each)};
        hello->held[hello->n_held++] = held;
    }
    return 0;
}

void attempts_release(struct attempts *attempts)
{
    struct attempt *attempt, *following;

    HASH_ITER (hh, attempts->by_id, attempt, following)
        drop(attempt);
}
