/* Builds gmetad's parts from a configuration, and connects them. */
#pragma once

#include "config/config.h"
#include "ganglia/view.h"

struct daemon;
struct event_base;

/* `config` must outlive the daemon. */
struct daemon *daemon_create(struct event_base *base, const struct config *config,
                             struct error *error);

/* Runs the loop for a few more seconds at most, to write the RRDs. The rest stays in the journal.
 */
void daemon_destroy(struct daemon *daemon);

/* Fills in every member of the view except `draw`. */
struct view daemon_view(struct daemon *daemon);

/* Either function may be NULL. */
struct daemon_owner {
    void (*changed)(void *context);                    /* a value, a host or an alert has */
    int (*reload)(void *context, struct error *error); /* a client asks for that */
    void *context;
};

/* Call it once the start has succeeded. */
void daemon_set_owner(struct daemon *daemon, const struct daemon_owner *owner);

/* Whether the daemon can go from one to the other without a restart. */
int daemon_check_change(const struct config *from, const struct config *to, struct error *error);

/* Applies new settings, which must last until the next ones have their rules taken. After a
 * failure, call it again with the old ones. Parts whose settings have not changed keep running. */
int daemon_configure(struct daemon *daemon, const struct config *config, struct error *error);

/* These two cannot be undone, so call them once nothing else can fail. The second ends a change,
 * forward or back: it drops the clusters that `other` has and the present settings lack. */
int daemon_take_rules(struct daemon *daemon, struct error *error);
void daemon_retire(struct daemon *daemon, const struct config *other);
