/* Delivers messages by running shell code, off the loop. Private to the notifier. */
#pragma once

#include "base/string_list.h"
#include "problems/problems.h"

struct courier;
struct event_base;

struct delivery {
    const char *queue; /* those with one name are made in order */
    const char *title; /* for the log: "the command of alert ..." */
    const char *script;
    struct string_list variables; /* NAME=value: all that is no code reaches the script so */
    const char *input;            /* may be NULL */
    unsigned retries; /* after pauses that double from a second. It is a problem while they fail */
};

struct courier *courier_create(struct event_base *base, struct problems *problems);

/* Waits a moment for deliveries that have not begun. Running scripts are left to finish. */
void courier_destroy(struct courier *courier);

/* Copies all of `delivery`. */
void courier_send(struct courier *courier, const struct delivery *delivery);

/* For when the receivers have changed: what waits gets one more try, and its failures are no longer
 * problems. The second exempts the queue of a receiver that stays. */
void courier_stop_retries(struct courier *courier);
void courier_resume_retries(struct courier *courier, const char *name);
