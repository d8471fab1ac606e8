/* Waiting. Waking from sleep takes several times as long as a message does, so a rank polls for a
 * moment first. Polling is a loss when the peer is busy or needs this very core, so each time that
 * it comes to nothing, twice as many waits go straight to sleep. */
#include <math.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "engine/engine.h"

static const double POLL_SECONDS = 100e-6;
static const double INSPECTION_SECONDS = 10;

enum {
    MOST_SKIPS = 63,
    /* Reading the likely socket saves a system call over asking which is ready. The others get one
     * turn in this many. */
    TURNS_IN_A_ROUND = 16,
    EVENTS_AT_ONCE = 64,
};

double deadline_after(double timeout)
{
    return timeout >= 0 ? clock_monotonic() + timeout : INFINITY;
}

static bool serve_ready(struct engine *engine, int milliseconds)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(engine->poller, events, EVENTS_AT_ONCE, milliseconds);

    for (int i = 0; i < count; i++) {
        struct peer *peer = events[i].data.ptr;

        if (!peer)
            membership_read(engine);
        if (peer && peer->line == LINE_OPEN && events[i].events & ~EPOLLOUT)
            line_read(engine, peer);
        if (peer && peer->line == LINE_OPEN && events[i].events & EPOLLOUT)
            line_write(engine, peer);
    }
    return count > 0;
}

static bool poll_once(struct engine *engine, struct peer *likely)
{
    if (likely && likely->line == LINE_OPEN && !likely->outbox &&
        ++engine->turns % TURNS_IN_A_ROUND != 0)
        return line_read(engine, likely);
    return serve_ready(engine, 0);
}

static bool poll_briefly(struct engine *engine, struct peer *likely, double now, double deadline)
{
    double end = now + POLL_SECONDS;

    if (engine->poll_skips > 0 || end > deadline) {
        engine->poll_skips -= engine->poll_skips > 0;
        return false;
    }
    /* What is there at the first look says nothing about whether polling pays. */
    if (poll_once(engine, likely))
        return true;
    do {
        if (poll_once(engine, likely)) {
            engine->poll_pause = 0;
            return true;
        }
    } while (clock_monotonic() < end);
    if (engine->poll_pause < MOST_SKIPS)
        engine->poll_pause = 2 * engine->poll_pause + 1;
    engine->poll_skips = engine->poll_pause;
    return false;
}

static void inspect_lines(struct engine *engine, double now)
{
    engine->next_inspection = now + INSPECTION_SECONDS;
    for (uint32_t member = 0; member < engine->peers.count; member++) {
        struct peer *peer = engine->peers.items[member];

        if (peer && peer->line == LINE_OPEN && line_is_silent(peer))
            line_break(engine, peer);
    }
}

bool engine_progress(struct engine *engine, struct peer *likely, double deadline)
{
    double now = clock_monotonic();

    if (now >= engine->next_inspection) {
        inspect_lines(engine, now);
        serve_ready(engine, 0);
    } else if (!poll_briefly(engine, likely, now, deadline)) {
        double wake = fmin(deadline, engine->next_inspection);

        serve_ready(engine, (int)ceil(1000 * fmax(wake - now, 0)));
    }
    return isinf(deadline) || clock_monotonic() < deadline;
}
