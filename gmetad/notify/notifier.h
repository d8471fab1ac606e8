/* Tells people of alerts. The changes of one rule gather for notify_wait, and make one message. */
#pragma once

#include "config/config.h"
#include "ganglia/view.h"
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
    void (*sent)(void *context); /* what had gathered is on its way */
    void *context;
};

const char *alert_state_name(enum alert_state state);

struct notifier *notifier_create(struct event_base *base, const struct notifier_settings *settings);

/* Sends what has gathered. */
void notifier_destroy(struct notifier *notifier);

/* Call it before the first change. Every configuration must outlive the notifier. */
void notifier_configure(struct notifier *notifier, const struct config *config);

void notifier_tell(struct notifier *notifier, const struct alert_change *change);

/* Sends what has gathered, without further waiting. */
void notifier_flush(struct notifier *notifier);

/* Whether a change of the rule that was reported at that clock_monotonic time has yet to be
 * sent. */
bool notifier_holds(const struct notifier *notifier, const struct alert_config *rule, double told);
