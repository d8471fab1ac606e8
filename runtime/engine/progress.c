/* How a rank waits.
 *
 * Waking from sleep takes several times as long as a message does, so a rank polls for a moment
 * first. While it polls it yields the core, in case the rank that it waits for needs that very one.
 * Polling is wasted when the peer is busy, so each time that it finds nothing, twice as many of the
 * following waits go straight to sleep. */
#include <math.h>
#include <sched.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "ring/ring.h"

static const double POLL_SECONDS = 100e-6;
static const double INSPECTION_SECONDS = 10;

/* A system call takes longer than a message through a ring. So a rank that expects one polls only
 * its rings at first, and sockets that were quiet only this often. */
static const double RINGS_ONLY_SECONDS = 1e-6;
static const double SOCKET_POLL_SECONDS = 50e-6;

/* A process that computes keeps a core that was yielded to it for a whole time slice, whereas a
 * rank that sleeps gets the core back when its message comes. So when yields often take this long,
 * a rank does not yield for many times as long. */
static const double LONG_YIELD_SECONDS = 500e-6;
static const double YIELD_PAUSE_FACTOR = 20, LONGEST_YIELD_PAUSE = 1;

enum {
    MOST_SKIPS = 63,
    /* Reading the likely socket saves a system call over asking which is ready. The others get one
     * turn in this many. */
    TURNS_IN_A_ROUND = 16,
    /* Looking at a ring takes far less time than reading the clock. */
    RING_POLLS_IN_A_TURN = 16,
    /* One long yield among this many short ones is only a daemon passing by. */
    SHORT_YIELDS_FOR_A_LONG = 64,
    EVENTS_AT_ONCE = 64,
};

double deadline_after(double timeout)
{
    return timeout >= 0 ? clock_monotonic() + timeout : INFINITY;
}

static bool serve_sockets(struct engine *engine, int milliseconds)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(engine->poller, events, EVENTS_AT_ONCE, milliseconds);

    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            line_serve(engine, events[i].data.ptr, events[i].events);
        else
            membership_read(engine);
    return count > 0;
}

static bool serve_rings(struct engine *engine)
{
    struct peer *peer, *following;
    bool happened = false;

    DL_FOREACH_SAFE2 (engine->ring_peers, peer, following, ring_next) {
        happened |= line_read(engine, peer);
        if (peer->ring && peer->outbox)
            happened |= line_write(engine, peer);
    }
    return happened;
}

static void set_polling(struct engine *engine, bool polling)
{
    for (struct peer *peer = engine->ring_peers; peer; peer = peer->ring_next)
        ring_set_polling(peer->ring, polling && !engine->in_event_loop);
}

/* Serves every line, and sleeps up to that long if none has anything to do. */
static void serve_all(struct engine *engine, int milliseconds)
{
    if (milliseconds > 0)
        set_polling(engine, false);
    serve_sockets(engine, serve_rings(engine) ? 0 : milliseconds);
    if (milliseconds > 0)
        set_polling(engine, true);
}

static bool expects_ring(const struct engine *engine, const struct peer *likely)
{
    return likely ? likely->ring != NULL
                  : engine->ring_lines > 0 && engine->ring_lines == engine->open_lines;
}

static bool poll_for_ring(struct engine *engine, double now)
{
    if (now >= engine->next_socket_poll) {
        if (serve_sockets(engine, 0))
            return true;
        engine->next_socket_poll = now + SOCKET_POLL_SECONDS;
    }
    for (size_t polls = 0; polls < RING_POLLS_IN_A_TURN; polls += engine->ring_lines)
        if (serve_rings(engine))
            return true;
    return false;
}

static bool poll_once(struct engine *engine, struct peer *likely, double now)
{
    if (expects_ring(engine, likely))
        return poll_for_ring(engine, now);

    bool happened = likely && likely->line == LINE_OPEN && !likely->outbox &&
                            ++engine->turns % TURNS_IN_A_ROUND != 0
                        ? line_read(engine, likely)
                        : serve_sockets(engine, 0);
    return serve_rings(engine) || happened;
}

/* Returns the time afterwards. */
static double yield_core(struct engine *engine, double before)
{
    sched_yield();

    double after = clock_monotonic(), away = after - before;
    if (away < LONG_YIELD_SECONDS) {
        engine->yields_on_trial -= engine->yields_on_trial > 0;
        return after;
    }
    if (engine->yields_on_trial > 0)
        engine->next_yield = after + fmin(YIELD_PAUSE_FACTOR * away, LONGEST_YIELD_PAUSE);
    engine->yields_on_trial = SHORT_YIELDS_FOR_A_LONG;
    return after;
}

static bool poll_briefly(struct engine *engine, struct peer *likely, double now, double deadline)
{
    double end = now + POLL_SECONDS;
    double first_yield = now + (expects_ring(engine, likely) ? RINGS_ONLY_SECONDS : 0);

    if (engine->poll_skips > 0 || end > deadline) {
        engine->poll_skips -= engine->poll_skips > 0;
        return false;
    }
    /* What is there at the first look says nothing about whether polling pays. */
    if (poll_once(engine, likely, now))
        return true;
    do {
        bool yields = now >= first_yield && now >= engine->next_yield;

        now = yields ? yield_core(engine, now) : clock_monotonic();
        if (poll_once(engine, likely, now)) {
            engine->poll_pause = 0;
            return true;
        }
    } while (now < end);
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
        serve_all(engine, 0);
    } else if (!poll_briefly(engine, likely, now, deadline)) {
        double wake = fmin(deadline, engine->next_inspection);

        serve_all(engine, (int)ceil(1000 * fmax(wake - now, 0)));
    }
    return isinf(deadline) || clock_monotonic() < deadline;
}

int engine_descriptor(struct engine *engine)
{
    if (engine->in_event_loop)
        return engine->poller;
    engine->in_event_loop = true;
    set_polling(engine, false);

    /* A ring may hold bytes that came with no wake-up. Its socket is writable, so asking to hear of
     * that makes the poller readable until the line has been served. */
    for (struct peer *peer = engine->ring_peers; peer; peer = peer->ring_next)
        line_await_room(engine, peer, true);
    return engine->poller;
}
