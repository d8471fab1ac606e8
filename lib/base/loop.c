#include "base/loop.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/clock.h"

struct event_base *loop_create(struct error *error)
{
    struct rlimit descriptors;

    signal(SIGPIPE, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }

    struct event_base *base = event_base_new();
    if (!base)
        error_system(error, "cannot create an event loop");
    return base;
}

void loop_destroy(struct event_base *base)
{
    if (!base)
        return;
    /* A bufferevent that was freed with a callback still deferred goes only once that has run. */
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
}

static void on_stop_signal(evutil_socket_t signal UNUSED, short what UNUSED, void *base)
{
    event_base_loopbreak(base);
}

static int run(struct event_base *base, bool announce, struct error *error)
{
    struct event *terminate = evsignal_new(base, SIGTERM, on_stop_signal, base);
    struct event *interrupt = evsignal_new(base, SIGINT, on_stop_signal, base);
    int result = -1;

    if (terminate && interrupt && event_add(terminate, NULL) == 0 &&
        event_add(interrupt, NULL) == 0) {
        if (announce)
            loop_notify_ready();
        result = event_base_dispatch(base);
    }
    if (result < 0)
        error_system(error, "the event loop failed");
    loop_free_event(terminate);
    loop_free_event(interrupt);
    return result < 0 ? -1 : 0;
}

int loop_run(struct event_base *base, struct error *error)
{
    return run(base, true, error);
}

int loop_run_unannounced(struct event_base *base, struct error *error)
{
    return run(base, false, error);
}

struct event *loop_every(struct event_base *base, double seconds, event_callback_fn callback,
                         void *context)
{
    struct event *timer = event_new(base, -1, EV_PERSIST, callback, context);

    if (timer)
        loop_after(timer, seconds);
    return timer;
}

void loop_after(struct event *timer, double seconds)
{
    struct timeval delay = clock_timeval(seconds);

    event_add(timer, &delay);
}

void loop_free_event(struct event *event)
{
    int saved_errno = errno;

    if (event)
        event_free(event);
    errno = saved_errno;
}
