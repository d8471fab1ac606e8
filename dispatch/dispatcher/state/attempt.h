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
    unsigned slots;
    struct placement placement;

    enum attempt_stage stage;
    bool aborted;     /* its task is not to run again */
    bool suspect;     /* of killing workers */
    bool unconfirmed; /* by its worker, since the dispatcher's restart */
    uint32_t pid;
    double start; /* since the epoch */
    double since; /* the same instant, on the state's clock */

    /* Once it is collecting. */
    enum task_outcome outcome;
    uint32_t code;
    double seconds;
    uint64_t sizes[2]; /* of the output that is to come, by control_stream */
    uint64_t place;    /* for that, in the spool */

    uint64_t received[2];
    size_t first_extent; /* none of its own comes before this one in the ledger */
    int output_failure;  /* an errno */

    struct policy_run *run; /* the plan's */
    uint64_t held_on; /* of the part that talks to workers: the connection whose Hello had it */
    UT_hash_handle hh;
    struct attempt *prev, *next;         /* of the node */
    struct attempt *job_prev, *job_next; /* of the job */
    size_t variables_size;
    char variables[]; /* see resources.h */
};

struct attempt *attempts_find(const struct state *state, uint64_t id);
bool attempt_emit(const struct attempt *attempt, const void *message);

/* Its slots, memory and resources. */
bool attempt_holds_room(const struct attempt *attempt);

struct string_list attempt_variables(const struct attempt *attempt);
const struct task *attempt_task(const struct attempt *attempt);

Pb__Placement placement_message(struct placement placement);
struct placement placement_of(const Pb__Placement *message); /* accepts NULL */

/* Of a Record event, without its node and its output. */
struct record record_of(const Pb__Event *event);
