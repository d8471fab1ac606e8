/* Delivers messages by running shell code, off the loop. Private to the notifier. */
#pragma once

#include "notify/delivery.h"
#include "problems/problems.h"

struct courier;
struct event_base;

/* How a delivery is made. All that is no code reaches the script as a variable or as its input. */
struct route {
    const char *title; /* for the log: "the command of alert ..." */
    const char *script;
    const char *address; /* NAME=value, as one more variable; may be NULL */
    unsigned retries; /* after pauses that double from a second. It is a problem while they fail */
};

struct courier_settings {
    struct problems *problems;
    /* What courier_remember visits has changed. Returns whether courier_note_saved will follow. */
    bool (*save)(void *context, bool is_urgent);
    void *context;
};

struct courier *courier_create(struct event_base *base, const struct courier_settings *settings);

/* If the loop has run, call courier_finish first. */
void courier_destroy(struct courier *courier);

/* Copies both. A delivery that is kept begins only once it has been saved. Otherwise, after a
 * crash, people would know of an alert whose end gmetad does not know to tell. */
void courier_send(struct courier *courier, const struct route *route,
                  const struct delivery *delivery);

/* Visits the deliveries that are kept and not yet made, those of each queue in order. Call the
 * second once they are saved. */
void courier_remember(struct courier *courier, delivery_visitor *visit, void *visitor);
void courier_note_saved(struct courier *courier);

/* For when the receivers have changed: what waits gets one more try, and its failures are no longer
 * problems. The second exempts the queue of a receiver that stays. */
void courier_stop_retries(struct courier *courier);
void courier_resume_retries(struct courier *courier, const char *name);

/* Delivers for a moment more, and then no longer. Running scripts are left to finish. */
void courier_finish(struct courier *courier);
