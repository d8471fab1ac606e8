/* What each task of a job asks of a node. A user's unfinished jobs that ask the same share one
 * struct, and with it the plan's ranking of the nodes that will do. */
#pragma once

#include "control/job/spec.h"
#include "dispatcher/state/metric.h"

enum { JOB_POLICY_SIZE = 12 };

struct requirement {
    char *text;
    struct metric *metric;
    bool below, equal, above; /* where the metric may be */
    double bound;
};

/* A node that the job names. */
struct choice {
    double weight; /* 0 if it was only named */
    UT_hash_handle hh;
    char node[];
};

struct need {
    char name[WIRE_RESOURCE_NAME_SIZE];
    unsigned count;
};

struct needs {
    struct user *user;
    unsigned slots;
    uint64_t least_memory; /* each job's own is up to an eighth more, so that more jobs share */
    char policy[JOB_POLICY_SIZE];
    bool network;
    bool packs; /* a task holds the share of slots that it is seen to use */
    ARRAY(struct need) resources;
    ARRAY(struct requirement) requirements;
    struct choice *choices; /* NULL for any node */

    size_t jobs;
    struct needs_plan *plan; /* the plan's */
    UT_hash_handle hh;
    struct pack key;
};

/* Fails with EINVAL, saying why, or with ENOMEM. */
struct needs *needs_acquire(struct user *user, const Pb__JobSpec *spec, struct error *error);
void needs_release(struct needs *needs);

/* NULL if the job does not name that node. */
const struct choice *needs_choice(const struct needs *needs, const char *node);

/* Whether the node is one for such tasks at all. If not, `why` (which may be NULL) says why. */
bool needs_admit(const struct needs *needs, const struct node *node, struct error *why);

/* False for NaN. */
bool requirement_holds(const struct requirement *requirement, double value);
