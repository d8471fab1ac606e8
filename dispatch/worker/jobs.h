/* What the tasks of a job share on this node. */
#pragma once

#include "base/hash.h"
#include "control/job/ulimits.h"
#include "worker/identity.h"
#include "worker/lanes.h"

/* See preparation.h. */
enum job_readiness { JOB_PREPARING, JOB_STAGING, JOB_READY, JOB_HELD_UP, JOB_UNFIT };

struct job {
    struct worker *worker;
    uint64_t id;
    Pb__JobSpec *spec;
    struct string_list environment; /* the spec's */
    struct ulimits ulimits;
    char user[USER_NAME_SIZE];
    uint64_t output_quota;
    unsigned starting; /* its attempts whose start is under way */

    /* preparation.c keeps these. */
    enum job_readiness state;
    struct lane *lanes[LANE_KINDS];
    struct call call;              /* its one piece of blocking work at a time */
    struct pack received, writing; /* of the staged files: waiting for that call, and in it */
    size_t unwritten;              /* its part of the worker's */
    struct error why_held_up;
    bool told_held_up;
    char *suspect; /* where a start has hung */
    double pause;
    struct event *pause_timer;

    /* Written by the call. */
    enum job_readiness outcome; /* the state that is due once it has returned */
    struct error why_unfit;
    struct identity identity;
    const char *shell;
    bool copies;        /* it runs in the folder with the staged files, not in the user's */
    time_t staged_at;   /* the time that those are given */
    const char *folder; /* one of the two */
    char private_folder[PATH_MAX]; /* "" unless it needs one */
    char script_path[PATH_MAX];
    char staged_folder[PATH_MAX];
    struct staging *staging; /* while the files come */
    bool restaged;           /* they had to start over */

    unsigned references;
    bool wanted;         /* by the head, which counts as a reference */
    bool last_was_brief; /* of its tasks that have ended here */
    UT_hash_handle hh;
};

void jobs_learn(struct worker *worker, const Pb__Brief *brief);
void jobs_set_limits(struct worker *worker, const Pb__Limits *limits);
void jobs_take_staged(struct worker *worker, const Pb__Files *files);
void jobs_forget(struct worker *worker, uint64_t token);

/* The head describes jobs anew on each connection. */
void jobs_forget_all(struct worker *worker);

struct job *jobs_find(const struct worker *worker, uint64_t token);
struct job *job_hold(struct job *job);
void job_drop(struct job *job);
