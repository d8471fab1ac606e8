/* What each task of a job asks of a node. A user's unfinished jobs that ask the same share one
 * struct, and with it the plan's ranking of the nodes that will do. */
#pragma once

#include "control/job/spec.h"
#include "dispatcher/state/choices.h"
#include "dispatcher/state/requirement.h"

enum { JOB_POLICY_SIZE = 12 };

struct need {
    char name[WIRE_RESOURCE_NAME_SIZE];
    unsigned count;
};

struct needs {
    struct user *user;
    unsigned slots;
    unsigned per_node;     /* tasks of a gang; or 0 */
    uint64_t least_memory; /* each job's own is up to an eighth more, so that more jobs share */
    char policy[JOB_POLICY_SIZE];
    bool network, exclusive;
    bool packs; /* a task holds the share of slots that it is seen to use */
    ARRAY(struct need) resources;
    ARRAY(struct requirement) requirements;
    struct choices chosen; /* with none, any node */
    struct choices excluded;

    size_t jobs;
    struct needs_plan *plan; /* the plan's */
    UT_hash_handle hh;
    struct pack key;
};

/* Fails with EINVAL, saying why, or with ENOMEM. */
struct needs *needs_acquire(struct user *user, const Pb__JobSpec *spec, struct error *error);
void needs_release(struct needs *needs);

/* Whether the nodes that the job names and excludes leave it that one. */
bool needs_choose(const struct needs *needs, const char *node);

/* Whether the node is one for such tasks at all. If not, `why` (which may be NULL) says why. */
bool needs_admit(const struct needs *needs, const struct node *node, struct error *why);
