/* Tells people of alerts. The changes of one rule gather for notify_wait, and make one message. */
#pragma once

#include "config/config.h"
#include "ganglia/view.h"
#include "notify/delivery.h"
#include "problems/problems.h"

struct event_base;
struct notifier;

enum alert_state { ALERT_FIRING, ALERT_CLEARED, ALERT_GONE, ALERT_STATE_COUNT };

struct alert_change {
    const struct alert_config *rule;
    const struct view_alert *alert;
    enum alert_state state;
    /* Whether its host fell silent together with most of its cluster. If so, even the rule's own
     * command runs only once for all hosts. It first waits `spread` seconds, in which the others
     * may follow. */
    bool is_outage;
    double spread;
};

struct notifier_settings {
    struct problems *problems;
    /* Visits the alerts that have been told of and still fire. */
    void (*each_told)(void *context, view_alert_visitor *visit, void *visitor);
    /* What notifier_remember visits has changed. Returns whether notifier_note_saved will follow.
     */
    bool (*save)(void *context, bool is_urgent);
    void *context;
};

const char *alert_state_name(enum alert_state state);

struct notifier *notifier_create(struct event_base *base, const struct notifier_settings *settings);

/* If the loop has run, call notifier_finish first. */
void notifier_destroy(struct notifier *notifier);

/* Call it before the first change. The configuration must last until the next. */
void notifier_configure(struct notifier *notifier, const struct config *config);

void notifier_tell(struct notifier *notifier, const struct alert_change *change);

/* Sends what has gathered, waits a moment for it to arrive, and then sends no more. */
void notifier_finish(struct notifier *notifier);

/* Visits all that has yet to arrive, gathering or not. Call the second once that is saved. */
void notifier_remember(struct notifier *notifier, delivery_visitor *visit, void *visitor);
void notifier_note_saved(struct notifier *notifier);

/* Sends one from before a restart, if the configuration still has its recipient. */
void notifier_recall(struct notifier *notifier, const struct delivery *delivery);
