/* A job. A million may wait, so it holds only what scheduling asks for, beside its description in
 * packed form. */
#pragma once

#include "dispatcher/state/needs.h"
#include "dispatcher/state/tasks.h"

enum { JOB_NAME_SIZE = 64, JOB_REASON_SIZE = 400 };

/* A job only moves down this list, and may skip any step. */
enum job_phase {
    PHASE_BLOCKED,  /* by the jobs that it comes after */
    PHASE_QUEUED,   /* no task of it has started */
    PHASE_RUNNING,  /* some task has */
    PHASE_STOPPING, /* it starts no more tasks */
    PHASE_ABORTING, /* and its running ones are being ended */
    PHASE_ENDED,
};

/* These numbers are stored. Only an administrator lifts the last. */
enum job_hold { HOLD_NONE, HOLD_BY_OWNER, HOLD_BY_ADMIN };

enum job_input { INPUT_OPEN, INPUT_CLOSED, INPUT_CUT_SHORT };

/* What a scheduler needs of a JobSpec beyond `needs`, under the same names. */
struct job_terms {
    uint64_t memory, staged_size;
    double timeout, halt_percent;
    float grace, warning_seconds;
    int32_t priority;
    uint32_t most_running, halt_count, begin;
    uint32_t flags;
    uint8_t retries, notify;
    uint8_t kind : 2, halt_when : 2, halt_on : 2;
    bool by_admin;
};

struct farm_counts {
    Pb__FarmCounts *latest;
    double next_journalled; /* the store's */
};

struct job {
    struct state *state;
    uint64_t id, token;
    struct user *user;
    struct needs *needs;
    struct environment *environment; /* NULL for an empty one */
    struct job_terms terms;

    enum job_phase phase : 8;
    enum job_input input : 8;
    enum job_state verdict : 8; /* from PHASE_STOPPING on: the state in which it ends */
    enum job_state predecessor_state : 8;
    uint32_t predecessors;            /* that have not ended */
    char *reason;                     /* for the verdict, or NULL */
    double submitted, started, ended; /* since the epoch; 0 until then */
    double last_time_limit; /* as it stood at the end; 0 until then, or if that is not known */

    uint64_t failed_predecessor; /* a job that it comes after, which ended in that state; or 0 */
    struct links *links;         /* see after.h; or NULL */

    struct tasks tasks;
    struct attempt *attempts;
    double slots;        /* that they hold */
    uint32_t sent_ahead; /* those that wait on a worker for a slot */
    uint32_t unaborted;  /* those that have not been told to end */
    bool moving;         /* a gang whose tasks are all being ended, to start together again */
    bool has_grown;      /* a gang that has spawned ranks */
    enum job_hold hold : 8;
    uint8_t notified;  /* of enum job_notify */
    uint32_t identity; /* the CRC-32 of its name and command */
    struct tallies tallies;
    struct experience *experience; /* or NULL */

    uint64_t spool_size;          /* where the next output goes: the staged files come first */
    uint64_t spool_gaps;          /* of that, what takeovers have left unused */
    uint64_t output;              /* bytes in the spool */
    uint64_t held_bytes;          /* of memory: its description and tasks */
    bool collected;               /* a client has had all its output */
    bool output_gone;             /* from the disk; only for a job from the history */
    ARRAY(char) notices;          /* a string_list */
    struct farm_counts *farm;     /* NULL unless it is one */
    Pb__Coordinated *coordinated; /* the latest, or NULL */

    struct job_plan *plan;  /* the plan's */
    uint64_t journal_bytes; /* the store's, as is the next */
    uint32_t holds;

    /* Of the part that talks to clients. */
    bool has_news;
    struct session *sessions;
    struct groups *groups;
    double unattended_since;

    struct job *prev, *next; /* while it is busy */
    struct job *next_by_token;
    const char *name;
    uint8_t *spec; /* without the environment: in `texts`, unless it has been modified */
    uint32_t spec_size;
    uint8_t texts[];
};

/* A job that is in no table, as for a check before it is submitted. Fails with EINVAL, saying why,
 * or with ENOMEM. */
struct job *job_create(struct state *state, uint64_t id, const Pb__Submitted *submitted,
                       struct error *error);
/* For events. Takes what may be modified from `changes`, and returns the needs that it had, for the
 * caller to release. Fails as job_create does, and then changes nothing. */
struct needs *job_modify(struct job *job, const Pb__JobSpec *changes);
void job_destroy(struct job *job);
void jobs_release(struct state *state);

struct job *jobs_find(const struct state *state, uint64_t id);
struct job *jobs_find_token(const struct state *state, uint64_t token);

/* The least `spool_gap` of a Restarted event. */
enum { JOB_SPOOL_GAP = 64 << 20 };

/* For events: the spool has that many bytes at that place. */
void job_extend_spool(struct job *job, uint64_t place, uint64_t size);

bool job_emit(struct job *job, const void *message);

/* A sentence for whoever watches the job, now or later. */
void job_notice(struct job *job, const char *format, ...) PRINTF_LIKE(2);

struct string_list job_notices(const struct job *job);

/* Its description, without the environment, until the arena is reset. NULL for lack of memory. */
Pb__JobSpec *job_spec(const struct job *job, struct arena *arena);

/* As users see it, and why; "" for no reason. */
enum job_state job_state(const struct job *job);
const char *job_reason(const struct job *job);

/* The state in which it would end now. */
enum job_state job_verdict(const struct job *job);

bool job_has_ended(const struct job *job);
bool job_is_stopped(const struct job *job); /* or has ended */
bool job_is_live(const struct job *job);
bool job_is_auto(const struct job *job);
bool job_is_modified(const struct job *job);

/* Whether its time to begin is yet to come; and whether that or a hold lets no task start. */
bool job_is_deferred(const struct job *job);
bool job_is_held_back(const struct job *job);

/* Whether it is from the journal; and whether workers may yet turn out to hold tasks of it. */
bool job_is_restored(const struct job *job);
bool job_is_recovering(const struct job *job);

/* Whether a task of it may go to another node, once it has gone to one. */
bool job_is_movable(const struct job *job);

/* Whether an attempt that ends through no fault of its own is followed by another. */
bool job_may_rerun(const struct job *job);

/* Whether its tasks, when they borrow that job's slots, also run within that job's --mem. */
bool job_uses_memory_of(const struct job *job, const struct job *lender);

/* Seconds after which a task is ended, by the job's own word or by a cap. INFINITY for none. */
double job_time_limit(const struct job *job);

/* Tasks that run, and that wait. Those sent ahead count as waiting. */
uint32_t job_running(const struct job *job);
uint32_t job_waiting(const struct job *job);

/* For a number that a user has typed: the task's index, or TASKS_NONE and what is wrong. */
uint32_t job_look_up_task(const struct job *job, uint32_t number, struct error *error);
