/* A job, and the tables of all jobs. lifecycle.h moves a job from state to state. */
#pragma once

#include "dispatcher/needs.h"
#include "dispatcher/spool.h"
#include "dispatcher/stint.h"
#include "dispatcher/tasks.h"

enum { JOB_NAME_SIZE = 64, JOB_REASON_SIZE = 400 };

/* Slots are shared out among users first, then among each one's jobs. */
struct share {
    size_t slots;  /* in use */
    uint64_t turn; /* when it last got one, on the scheduler's count */
};

struct user {
    struct share share;
    UT_hash_handle hh;
    char name[USER_NAME_SIZE];
};

struct job {
    struct dispatcher *dispatcher;
    uint64_t id;
    struct user *user;
    char name[JOB_NAME_SIZE];
    struct needs needs;
    double submitted, started, ended; /* since the epoch; 0 until then */

    struct tasks tasks;
    struct spool spool;
    struct attempt *attempts;
    struct stint *stints;
    uint32_t sent_ahead;      /* attempts that wait on a worker for a slot */
    uint32_t failed_attempts; /* those of all its stints */

    bool input_closed;
    bool input_cut_short;
    double unattended_since; /* while its input is open and nobody is there to send it */
    bool blocked;            /* by the jobs that it comes after */
    bool awaited;            /* by one that comes after it */
    bool restored;           /* from the journal */
    bool started_earlier;    /* some task of it did, before the dispatcher */
    bool collected;          /* a client has had all its results */

    /* A job that is stopped starts nothing more, and ends with this state and reason. */
    bool stopped, aborting;
    enum job_state verdict;
    char reason[JOB_REASON_SIZE];

    /* The scheduler's. */
    struct share share;
    struct policy *policy; /* made when first needed, and freed at its end */
    uint64_t seen_change;
    unsigned ahead_per_slot;
    struct policy_reason refusal;
    bool claiming;
    double stuck_since; /* while no node may run it; negative once its user was told */

    struct groups *groups; /* of a gang whose ranks have spoken */
    struct session *sessions;
    struct pack notices; /* a string_list */
    bool told_blind;
    bool under_review;
    uint64_t journal_bytes;
    uint64_t synced_with; /* the last batch of the store's that its spool was listed in */

    struct job *prev, *next;
    UT_hash_handle hh, by_token;
    struct job_spec spec;
    size_t packed_size;
    uint8_t packed_spec[];
};

/* Copies and checks the description. Nothing finds the job until job_enlist. */
struct job *job_create(struct dispatcher *dispatcher, uint64_t id, const char *user,
                       const void *packed_spec, size_t size, struct error *error);
int job_enlist(struct job *job, struct error *error);

/* Moves it to the list of ended jobs, and frees what only a running job needs. */
void job_mark_ended(struct job *job, double time);

/* It must have no attempts and no sessions. Its spool stays on the disk. */
void job_destroy(struct job *job);

struct job *jobs_find(const struct dispatcher *dispatcher, uint64_t id);
struct job *jobs_find_token(const struct dispatcher *dispatcher, uint64_t token);
void jobs_release(struct dispatcher *dispatcher);

/* For numbers that a user has typed: these say what is wrong. The second returns the task's index,
 * or TASKS_NONE. */
struct job *jobs_look_up(const struct dispatcher *dispatcher, uint64_t id, struct error *error);
uint32_t job_look_up_task(const struct job *job, uint32_t number, struct error *error);

enum job_state job_state(const struct job *job);
const char *job_reason(const struct job *job); /* for that state, or "" */

/* Whether it is from the journal, and workers may yet turn out to hold tasks of it. */
bool job_is_recovering(const struct job *job);

/* Whether a task of it may go to another node, once it has gone to one. */
bool job_is_movable(const struct job *job);

/* Adds a record to the ledger and to the counts of its stint. */
int job_add_record(struct job *job, const struct record *record);

/* Tasks that run, and that wait. Those sent ahead count as waiting. */
uint32_t job_running(const struct job *job);
uint32_t job_waiting(const struct job *job);

/* NaN while unknown. */
double job_seconds_left(const struct job *job);

/* A sentence for whoever watches the job, now or later. */
void job_notice(struct job *job, const char *format, ...) PRINTF_LIKE(2);
