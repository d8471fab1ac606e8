/* What each task of a job asks of a node, read once from the job's description. */
#pragma once

#include "base/hash.h"
#include "dispatcher/resources.h"
#include "policy/policy.h"

struct requirement {
    const char *text;
    char metric[JOB_MAX_NAME];
    bool below, equal, above; /* where the metric may be */
    double bound;
};

/* A node that the job names. */
struct choice {
    double weight; /* 0 if it was only named */
    UT_hash_handle hh;
    char node[];
};

struct needs {
    enum policy_kind policy;
    unsigned slots;
    uint64_t memory;
    size_t resource_count;
    struct need {
        char name[WIRE_RESOURCE_NAME_SIZE];
        unsigned count;
    } resources[JOB_MAX_RESOURCES];
    size_t requirement_count;
    struct requirement *requirements;
    bool chooses_nodes;
    struct choice *choices;
};

/* Start it zeroed, and release it even after a failure. It borrows from `spec`. */
int needs_parse(struct needs *needs, const struct job_spec *spec, struct error *error);
void needs_release(struct needs *needs);

/* NULL if the job does not name that node. */
const struct choice *needs_choice(const struct needs *needs, const char *node);

/* False for NaN. */
bool requirement_holds(const struct requirement *requirement, double value);
