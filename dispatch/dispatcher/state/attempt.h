/* An attempt that has not ended: one run of a task on a node, and what it holds there. */
#pragma once

#include "dispatcher/state/job.h"

enum { SUSPECT_DEATHS = 2, FATAL_DEATHS = 3, MOST_COPIES = 8 };

enum attempt_stage {
    ATTEMPT_SENT_AHEAD, /* before a slot was free */
    ATTEMPT_SENT,
    ATTEMPT_RUNNING,
    ATTEMPT_COLLECTING, /* its process has ended, and its output is on the way */
};

struct attempt {
    uint64_t id;
    struct job *job;
    struct node *node;
    struct tally *tally, *user_tally; /* the second may be NULL */
    uint32_t index;
    unsigned slots;                /* that the job declares, or 0 for one that takes none */
    double share;                  /* the slots that it holds, which may be a part of one */
    uint64_t memory;               /* that it holds */
    struct experience *experience; /* that it adds to while it holds room; or NULL */
    struct placement placement;

    uint64_t lender;         /* the attempt in whose slots it runs, holding none itself; or 0 */
    unsigned borrowed, lent; /* slots */

    enum attempt_stage stage;
    bool aborted;       /* its task is not to run again */
    bool evicted;       /* its task is to run again elsewhere */
    bool suspect;       /* of killing workers */
    bool unconfirmed;   /* by its worker, since the dispatcher's restart */
    uint8_t move_cause; /* enum move_cause, once it is evicted */
    uint32_t pid;
    double start; /* since the epoch */
    double since; /* the same instant, on the state's clock */

    /* By its worker's latest report. */
    double seconds; /* less pauses */
    struct use use;
    struct curve *curve; /* or NULL */
    struct {
        uint64_t memory, gpu_memory;
        float gpu_use;
        float span;      /* seconds since the report before */
        float cpu, wait; /* cores, in that time */
    } now;

    struct rank_end rank;

    /* Once it is collecting. */
    enum task_outcome outcome;
    uint32_t code;
    uint64_t sizes[2]; /* of the output that is to come, by control_stream */
    uint64_t place;    /* for that, in the spool */

    uint64_t received[2];
    size_t first_extent; /* none of its own comes before this one in the ledger */
    int output_failure;  /* an errno */
    enum {
        DELIVERY_NONE,
        DELIVERY_DUE,
        DELIVERY_ORDERED,
        DELIVERY_DONE
    } delivery; /* of its files */

    struct policy_run *run; /* the plan's, as is the next */
    struct attempt_plan {
        float cpu, wait;        /* cores, lately */
        bool measured;          /* those two are set */
        bool watched;           /* it is among the plan's starved ones */
        double starved_since;   /* on the state's clock; or 0 */
        struct node *moving_to; /* where a slot is kept for it; or NULL */
        uint64_t stalled_in;    /* the latest search for deadlocks that found it waiting */
    } plan;
    uint64_t held_on; /* of the part that talks to workers: the connection whose Hello had it */
    UT_hash_handle hh;
    struct attempt *prev, *next;         /* of the node */
    struct attempt *job_prev, *job_next; /* of the job */
    size_t variables_size;
    char variables[]; /* see resources.h */
};

struct attempt *attempts_find(const struct state *state, uint64_t id);
void attempt_free(struct attempt *attempt);
bool attempt_emit(const struct attempt *attempt, const void *message);

/* Its slots, memory and resources. */
bool attempt_holds_room(const struct attempt *attempt);

/* The whole slots that it runs in, its own or borrowed. */
unsigned attempt_slots(const struct attempt *attempt);

/* Whether it runs nothing, and only keeps slots for an allocation. */
bool attempt_only_holds(const struct attempt *attempt);

struct string_list attempt_variables(const struct attempt *attempt);
const struct task *attempt_task(const struct attempt *attempt);

Pb__Placement placement_message(struct placement placement);
struct placement placement_of(const Pb__Placement *message); /* accepts NULL */

/* In both, NULL stands for one that is not known. The second points into `storage`. */
struct rank_end rank_end_of(const Pb__RankEnded *message);
Pb__RankEnded *rank_end_message(struct rank_end end, Pb__RankEnded *storage);

/* Of a Record event, without its node, its output and its curve. */
struct record record_of(const Pb__Event *event);
