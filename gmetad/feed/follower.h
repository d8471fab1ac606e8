/* What one client of the feed follows, and the values that it is sent. Private to the feed. */
#pragma once

#include "base/array.h"
#include "base/link.h"
#include "ganglia/model/model.h"
#include "ganglia/query/selector.h"

/* Set the first three, and zero the rest. */
struct follower {
    struct link *link;
    const struct model *model;
    const char *usual_cluster; /* the first that gmetad listens to, or "" */

    struct pack request; /* the bytes that the next two borrow */
    struct roster metrics;
    const char *cluster; /* NULL for a client that does not know of that field */
    ARRAY(struct selector *) selectors;
    bool follows_heartbeat;

    /* How far the current values have been sent. */
    bool is_catching_up;
    struct cursor cluster_cursor;
    struct cursor host_cursor;
};

/* Takes the body of a STREAM_FOLLOW. */
void follower_start(struct follower *follower, struct unpack *body);
void follower_stop(struct follower *follower);

/* Sends more of the current values, as far as the link has room. */
void follower_catch_up(struct follower *follower);

/* These send only what the client follows. Of several hosts with one name, they send only the
 * chosen one. */
void follower_tell_series(struct follower *follower, const struct series *series, bool is_gone);
void follower_tell_selections(struct follower *follower, const struct host *host);
void follower_tell_heartbeat(struct follower *follower, const struct host *host);

/* Sends all values of the host that is now chosen for this host's name. `is_shared` says that
 * another host may have been chosen until now. */
void follower_tell_host(struct follower *follower, const struct host *host, bool is_shared);

/* Whether the series counts in one of the selectors that it follows. */
bool follower_selects(const struct follower *follower, const struct series *series);
