#include "worker/closing.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/exit.h"
#include "base/log.h"
#include "base/loop.h"
#include "worker/attempts.h"

/* It begins this long before the end, or this part of its whole time if that is less. */
static const double MARGIN_SECONDS = 15, MARGIN_PART = 0.1;

/* An allocation costs its user whether or not there is a head. */
static const double HEADLESS_SECONDS = 300;
static const double WATCH_SECONDS = 1, CLOSING_WATCH_SECONDS = 0.02;

struct closing {
    struct worker *worker;
    struct event *watch, *warnings[2];
    double due; /* by clock_uptime */
    double had_head;
    bool has_begun;
};

void closing_begin(struct closing *closing, const char *why)
{
    struct worker *worker = closing->worker;

    if (closing->has_begun)
        return;
    closing->has_begun = true;
    log_info("leaving the cluster: %s", why);
    if (worker->link)
        message_send(worker->link, &(Pb__Closing){MESSAGE(closing)});
    attempts_give_up_all(worker->attempts);
    loop_after(closing->watch, CLOSING_WATCH_SECONDS);
}

bool closing_has_begun(const struct closing *closing)
{
    return closing->has_begun;
}

double closing_time(const struct closing *closing)
{
    return closing && isfinite(closing->due) ? clock_wall() + closing->due - clock_uptime() : 0;
}

static void on_watch(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct closing *closing = context;
    struct worker *worker = closing->worker;
    double now = clock_uptime();

    if (worker->link || !worker->settings->transient)
        closing->had_head = now;
    if (now >= closing->due)
        closing_begin(closing, "its time is nearly up");
    if (now - closing->had_head > HEADLESS_SECONDS)
        closing_begin(closing, "its head has been away for too long");
    if (closing->has_begun && !worker->stopping && !attempts_any_running(worker->attempts)) {
        worker->exit_status = EXIT_LEFT;
        event_base_loopbreak(worker->base);
    }
}

static void on_warning(evutil_socket_t signal UNUSED, short what UNUSED, void *closing)
{
    closing_begin(closing, "it was warned of its end");
}

struct closing *closing_create(struct worker *worker)
{
    static const int signals[] = {SIGUSR1, SIGUSR2};
    struct closing *closing = calloc(1, sizeof *closing);
    double left = worker->settings->ends > 0 ? worker->settings->ends - clock_wall() : INFINITY;

    if (!closing)
        return NULL;
    closing->worker = worker;
    closing->had_head = clock_uptime();
    closing->due = clock_uptime() + left - fmin(MARGIN_SECONDS, MARGIN_PART * left);

    bool ready = (closing->watch = loop_every(worker->base, WATCH_SECONDS, on_watch, closing));
    for (int i = 0; i < 2 && ready; i++)
        ready =
            (closing->warnings[i] = evsignal_new(worker->base, signals[i], on_warning, closing)) &&
            event_add(closing->warnings[i], NULL) == 0;
    if (ready)
        return closing;
    closing_destroy(closing);
    return NULL;
}

void closing_destroy(struct closing *closing)
{
    if (!closing)
        return;
    loop_free_event(closing->watch);
    loop_free_event(closing->warnings[0]);
    loop_free_event(closing->warnings[1]);
    free(closing);
}
