/* What has changed about one rule's alerts, and the forms in which that is told. Private to the
 * notifier. */
#pragma once

#include "config/config.h"
#include "notify/notifier.h"

/* Set the rule, and zero the rest. */
struct message {
    const struct alert_config *rule;
    json_t *changes;                  /* the first of them: alerts, each with its "state" */
    size_t count;                     /* of all */
    json_t *hosts[ALERT_STATE_COUNT]; /* by name: the set of its alerts that ended in that state */
    bool is_outage;
    struct pack first; /* the cluster, host and metric of the first change, as they came */
    double first_value;
};

void message_add(struct message *message, const struct alert_change *change);
void message_release(struct message *message);

/* Adds NAME=value for a command, to a string list. */
void message_variables(const struct message *message, struct pack *variables);

/* Each returns a text for the caller to free, or NULL. */
char *message_text(const struct message *message);
char *message_mail(const struct message *message, const char *grid, const char *to);
char *message_webhook(const struct message *message, const char *grid);
