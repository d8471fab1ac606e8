/* How one job has fared on one node. A user has tallies too, for their jobs of one task. */
#pragma once

#include "base/hash.h"
#include "control/job/outcome.h"
#include "dispatcher/state/state.h"

/* With this many failures in a row, a node no longer speaks for the job's health. */
enum { TALLY_BAD_STREAK = 3 };

struct record;

struct load_sample {
    double time; /* since the epoch */
    float weight, foreign, used;
};

struct tally {
    struct node *node;
    uint32_t running, succeeded, failed; /* attempts */
    uint32_t streak; /* of failures that may be the node's fault, since its last success */
    double seconds;
    double streak_began, last_failure;

    /* Only in a job's. */
    uint32_t tasks, failed_tasks; /* that ran through there, each counted once */
    double task_seconds;
    uint64_t briefed;  /* the node's connection on which it was told of the job */
    char *why_unfit;   /* or NULL */
    double starved_at; /* when a task last left it for that; or 0 */
    ARRAY(struct load_sample) samples;
    unsigned slots; /* of the node */
    bool ready;     /* it has answered that it can run it */
    bool unfit_for_now;
    bool copies; /* it lacks the job's folder, and works in a private one */

    bool reported; /* the plan's: the job's user was told that the node gets no more of it */
    UT_hash_handle hh;
};

/* Start it zeroed. */
struct tallies {
    struct tally *by_node;
    uint32_t healthy;  /* attempts that run or succeeded, on nodes without a bad streak */
    uint32_t sporadic; /* failures that a success on the same node has followed */
};

#define TALLIES_EACH(item, tallies) \
    for (struct tally * (item) = (tallies)->by_node; item; (item) = (item)->hh.next)

struct tally *tallies_find(const struct tallies *tallies, const struct node *node);
void tallies_release(struct tallies *tallies);

/* Whether the node has been told of the job on its present connection. Accepts NULL. */
bool tally_is_briefed(const struct tally *tally);

/* Why the node cannot run the job, or NULL. A passing cause lapses with its connection. */
const char *tally_why_unfit(const struct tally *tally);

/* Whether other load has at some time kept a core of the node busy. */
bool tally_was_loaded(const struct tally *tally);

/* For events. */
struct tally *tallies_find_or_add(struct tallies *tallies, struct node *node);
void tallies_sort(struct tallies *tallies); /* by the nodes' names */
void tally_add_running(struct tallies *tallies, struct tally *tally, int count);
void tally_add_end(struct tallies *tallies, struct tally *tally, const Pb__Record *record);
void tally_add_task(struct tally *tally, const struct record *record);
