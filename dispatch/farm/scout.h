/* A leader's line to the dispatcher: it asks for the nodes' loads, and reports the farm's counts
 * for `vagus jobs`. It never waits, and a farm goes on without it. */
#pragma once

#include <limits.h>

#include "advice/survey.h"
#include "control/client/connection.h"

/* What the ranks on one node have done. */
struct farm_share {
    const struct farm_share *next;
    const char *node;
    uint64_t tasks;
    double seconds;
};

struct farm_counts {
    const char *policy;
    uint64_t tasks, running, succeeded, failed, repeated;
    const struct farm_share *shares;
};

struct scout {
    char socket[PATH_MAX]; /* empty without a cluster */
    struct connection connection;
    bool reports, asking;
    struct pack answer; /* so far */
    double next_visit;
    struct survey survey;
};

/* `socket` is the dispatcher's, "" for none, or NULL for the usual one. Only with that does it
 * report counts. */
void scout_open(struct scout *scout, const char *socket);

/* Sends the last counts. */
void scout_close(struct scout *scout, const struct farm_counts *counts);

/* Call it when `next_visit` has come. Returns whether the survey has been renewed. */
bool scout_visit(struct scout *scout, const struct farm_counts *counts, double now);

/* Waits a moment for the first survey, and returns whether it has come. */
bool scout_await(struct scout *scout, const struct farm_counts *counts);
