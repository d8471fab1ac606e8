/* The metrics that unfinished jobs require, each with its latest value on every node. */
#pragma once

#include "dispatcher/state/node.h"
#include "dispatcher/state/user.h"

struct metric {
    size_t users;
    ARRAY(double) values; /* by node */
    uint64_t followed_in; /* of the part that talks to gmetad: the last subscription to name it */
    UT_hash_handle hh;
    char name[];
};

/* NaN without a fresh value. */
double metric_value(const struct metric *metric, const struct node *node);

/* A metric lasts while some user requires it. NULL for lack of memory. */
struct metric *metric_acquire(struct user *user, const char *name);
void metric_release(struct user *user, struct metric *metric);

/* For events. Does nothing if nobody requires that metric. */
void metrics_set(struct state *state, const char *name, const struct node *node, double value);
