/* What every daemon does with its event loop. */
#pragma once

#include <event2/event.h>

#include "base/error.h"

/* Also ignores SIGPIPE and raises the limit on descriptors as far as allowed. */
struct event_base *loop_create(struct error *error);

/* Call it once nothing uses the loop. */
void loop_destroy(struct event_base *base);

/* Says that the daemon is ready (loop_notify_ready), then runs until SIGTERM, SIGINT or
 * event_base_loopbreak. */
int loop_run(struct event_base *base, struct error *error);

/* The same, for a daemon that says so itself, later. */
int loop_run_unannounced(struct event_base *base, struct error *error);

/* Tells the supervisor at $NOTIFY_SOCKET, systemd or `vagus up`, that start-up has succeeded. */
void loop_notify_ready(void);

/* A timer that fires every `seconds`, already started. */
struct event *loop_every(struct event_base *base, double seconds, event_callback_fn callback,
                         void *context);

/* Starts or restarts a timer. */
void loop_after(struct event *timer, double seconds);

/* event_free that accepts NULL. */
void loop_free_event(struct event *event);
