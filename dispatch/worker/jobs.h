/* What the tasks of a job share on this node. A job is made ready once, off the loop; if this node
 * cannot run it, the head is told why. */
#pragma once

#include "base/hash.h"
#include "worker/identity.h"
#include "worker/worker.h"

struct job {
    struct worker *worker;
    uint64_t id;
    Pb__JobSpec *spec;
    struct string_list environment; /* the spec's */
    char user[USER_NAME_SIZE];
    uint64_t output_quota;
    enum { JOB_PREPARING, JOB_STAGING, JOB_READY, JOB_UNFIT } state;
    struct error why_unfit;

    /* Found by workspace_prepare. */
    struct identity identity;
    const char *shell;
    const char *folder;            /* the caller's, or the one with the staged files */
    char private_folder[PATH_MAX]; /* "" unless it has a script or staged files */
    char script_path[PATH_MAX];
    char staged_folder[PATH_MAX];
    struct staging *staging; /* while the files come */

    unsigned references;
    bool wanted; /* by the head, which counts as a reference */
    UT_hash_handle hh;
};

void jobs_learn(struct worker *worker, const Pb__Brief *brief);
void jobs_take_staged(struct worker *worker, const Pb__Files *files);
void jobs_forget(struct worker *worker, uint64_t token);

/* The head describes jobs anew on each connection. */
void jobs_forget_all(struct worker *worker);

struct job *jobs_find(const struct worker *worker, uint64_t token);
struct job *job_hold(struct job *job);
void job_drop(struct job *job);
