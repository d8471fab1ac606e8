#include "collect/prober.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/offload.h"

enum { MOST_THREADS = 64 };

#define GIVEN_UP SIZE_MAX

/* What one thread asks. It owns its probes; once it is given up, only the one that hangs. */
struct run {
    struct prober *prober;
    _Atomic size_t asking; /* the index; or GIVEN_UP, and then the thread touches no other */
    _Atomic double asked_at;
    struct probe *hung;
    struct run *next;
    size_t count;
    struct probe *probes[];
};

struct prober {
    struct offload *threads;
    struct event *start, *watch;
    struct probe *waiting, **last;
    struct run *running; /* or NULL */
    struct run *given_up;
};

static void ask_in_turn(void *context)
{
    struct run *run = context;

    for (size_t at = 0; at < run->count; at++) {
        size_t expected = at;

        run->probes[at]->ask(run->probes[at]);
        run->asked_at = clock_monotonic();
        if (!atomic_compare_exchange_strong(&run->asking, &expected, at + 1))
            return;
    }
}

static void discard(struct probe *probe)
{
    if (probe && probe->release)
        probe->release(probe);
    free(probe);
}

static void finish(struct probe *probe, bool answered)
{
    probe->done(probe, answered);
    discard(probe);
}

static void on_asked(void *context, bool ran)
{
    struct run *run = context;
    struct prober *prober = run->prober;

    if (ran && run->hung) {
        LL_DELETE(prober->given_up, run);
    } else if (ran) {
        prober->running = NULL;
        event_del(prober->watch);
        if (prober->waiting)
            event_active(prober->start, EV_TIMEOUT, 0);
    }
    for (size_t at = 0; at < run->count && !run->hung; at++) {
        if (ran)
            run->probes[at]->done(run->probes[at], true);
        discard(run->probes[at]);
    }
    discard(run->hung);
    free(run);
}

static bool hangs(const struct prober *prober, const struct probe *probe)
{
    for (const struct run *run = prober->given_up; run; run = run->next)
        if (strcmp(run->hung->key, probe->key) == 0)
            return true;
    return false;
}

static void on_start(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct prober *prober = context;
    struct probe *waiting = prober->waiting, *probe, *following;
    size_t count;

    if (prober->running)
        return;
    prober->waiting = NULL;
    prober->last = &prober->waiting;
    LL_COUNT(waiting, probe, count);

    struct run *run = offload_pending(prober->threads) < MOST_THREADS
                          ? calloc(1, sizeof *run + count * sizeof(struct probe *))
                          : NULL;
    LL_FOREACH_SAFE (waiting, probe, following) {
        if (run && !hangs(prober, probe))
            run->probes[run->count++] = probe;
        else
            finish(probe, false);
    }
    if (!run)
        return;
    run->prober = prober;
    run->asked_at = clock_monotonic();
    if (run->count > 0 && offload_submit(prober->threads, ask_in_turn, on_asked, run) == 0) {
        prober->running = run;
        loop_after(prober->watch, PROBE_PATIENCE_SECONDS);
        return;
    }
    for (size_t at = 0; at < run->count; at++)
        finish(run->probes[at], false);
    free(run);
}

static void on_watch(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct prober *prober = context;
    struct run *run = prober->running;
    size_t stuck = run->asking;
    double left = run->asked_at + PROBE_PATIENCE_SECONDS - clock_monotonic();

    if (stuck == run->count)
        return;
    if (left > 0 || !atomic_compare_exchange_strong(&run->asking, &stuck, GIVEN_UP)) {
        loop_after(prober->watch, left);
        return;
    }
    run->hung = run->probes[stuck];
    prober->running = NULL;
    LL_PREPEND(prober->given_up, run);
    for (size_t at = 0; at < stuck; at++)
        finish(run->probes[at], true);
    run->hung->done(run->hung, false);
    for (size_t at = stuck + 1; at < run->count; at++)
        prober_submit(prober, run->probes[at]);
    event_active(prober->start, EV_TIMEOUT, 0);
}

void prober_submit(struct prober *prober, struct probe *probe)
{
    probe->next = NULL;
    *prober->last = probe;
    prober->last = &probe->next;
    event_active(prober->start, EV_TIMEOUT, 0);
}

struct prober *prober_create(struct event_base *base)
{
    struct prober *prober = calloc(1, sizeof *prober);

    if (!prober)
        return NULL;
    prober->last = &prober->waiting;
    prober->threads = offload_create(base, MOST_THREADS);
    prober->start = evtimer_new(base, on_start, prober);
    prober->watch = evtimer_new(base, on_watch, prober);
    if (prober->threads && prober->start && prober->watch)
        return prober;
    prober_destroy(prober);
    return NULL;
}

void prober_destroy(struct prober *prober)
{
    struct probe *probe, *following;

    if (!prober)
        return;
    offload_abandon(prober->threads);
    LL_FOREACH_SAFE (prober->waiting, probe, following)
        discard(probe);
    loop_free_event(prober->start);
    loop_free_event(prober->watch);
    free(prober);
}
