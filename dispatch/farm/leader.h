/* Rank 0 of a farm.
 *
 *   leader.c    the public calls, and the loop that they turn
 *   ledger.c    the tasks, from their submission until their results are taken
 *   crew.c      the workers: what each has been sent, and what it has answered
 *   deal.c      batches, and who gets them
 *   growth.c    recruiting
 *   scaling.c   the same for a pool, which also shrinks
 *   overtime.c  time limits
 *   scout.c     the line to the dispatcher, for weights and for its listings
 *   share.c     the part of a core that a worker really gets */
#pragma once

#include "farm/farm.h"
#include "farm/ledger.h"
#include "farm/quick_clock.h"
#include "farm/scout.h"
#include "farm/share.h"
#include "policy/load.h"

enum { MOST_DEPTH = 5 };

/* Of a run whose task has a time limit. */
enum run_clock { CLOCK_STOPPED, CLOCK_RUNNING, CLOCK_IN_GRACE };

/* Tasks that went to a worker in one message. */
struct run {
    struct run *prev, *next;
    struct task *tasks;
    size_t count;
    struct policy_run *placed;
    bool is_held_up; /* by its one task, and its worker has handed back the others */
    enum run_clock clock;
    double due; /* when the clock's present stage ends */
    double earliest_start;
};

/* Ranks to recruit in one place. Each failure doubles the pause before the next try. */
struct vacancy {
    unsigned ranks;
    double next_try, pause;
};

/* The ranks on one node. */
struct site {
    struct site *next;
    unsigned workers;  /* that are ready */
    unsigned recruits; /* that are awaited */
    struct vacancy vacancy;
    struct load_history history;
    double foreign_new;
    struct farm_share done;
    char name[];
};

struct worker_state {
    enum { WORKER_AWAITED, WORKER_READY, WORKER_GONE } state;
    struct site *site; /* of one that is awaited: where it was asked for, or NULL for anywhere */
    struct vacancy *vacancy; /* that a recruit was to fill */
    struct run *runs;        /* the oldest first */
    unsigned run_count;
    unsigned stale_runs; /* of one that hangs: those taken from it, which it has yet to answer */
    struct policy_node load;
    struct speed speed;
    struct share share;
    bool counted_allowed, counted_idle;
    double idle_since;
    bool dismissed; /* it has been told to stop */
};

struct leader {
    struct vagus_farm *farm;
    struct ledger ledger;
    struct scout scout;
    struct pack message;
    struct vagus_result result;

    struct worker_state *workers; /* by peer; the first stands for the leader, and is gone */
    int peer_count;
    unsigned awaited, ready, allowed, idle;
    unsigned hung; /* those of the ready ones that have stale runs */
    struct site *sites, *own_site;
    bool stopping, in_task;

    struct policy *policy;
    double task_seconds; /* of late; 0 while unknown */
    double batch;        /* tasks that make a run of the right length */
    unsigned depth;      /* runs that a worker may hold */
    double ask_again;
    double spares_until; /* 0 before the first deal */
    struct quick_clock clock;
    double turned;   /* when the loop last did */
    double listened; /* when no delivery was last left waiting */
    double next_overtime_review;
    bool heeds_shares;
    double next_share_review;

    struct vacancy beside, anywhere; /* on the leader's own slot, and on any free one */
    struct pack were_up;             /* a byte for each node of the latest survey */
    bool surveyed;

    /* In a pool. */
    double backlog_since, next_growth, next_idle_review;
    unsigned dismissed; /* of the ready ones */
};

/* ---- leader.c ---- */

struct leader *leader_create(struct vagus_farm *farm);
void leader_destroy(struct leader *leader);

/* Waits until every peer is ready or gone. */
int leader_gather(struct leader *leader);

/* Fails unless the farm has a leader that may be called now. */
int leader_check(const struct vagus_farm *farm);

/* vagus_farm_submit. With `parts` above 0, `input` has so many struct iovec. */
int64_t leader_submit(struct vagus_farm *farm, const char *function, const void *input, size_t size,
                      int parts);

/* For the end of each call. */
void leader_rearm(struct leader *leader);

/* ---- crew.c ---- */

/* Adds the peers up to this one, as awaited. */
int crew_expect(struct leader *leader, int peer);

/* Takes over the delivery's memory. */
int crew_take(struct leader *leader, struct delivery *delivery);

/* Tells the policy of the load of the workers at a site, or with NULL of all. */
void crew_reweigh(struct leader *leader, const struct site *site);

/* Tells it of the shares that the workers have measured, if those show load. */
void crew_review_shares(struct leader *leader, double now);

/* Tells it of one worker's room. */
void crew_describe(struct leader *leader, int peer);

/* Puts a run's tasks back in the queue. */
void crew_recall(struct leader *leader, int peer, struct run *run);

/* Recalls all the runs of a worker that hangs, which gets no more until it has answered them. */
void crew_set_aside(struct leader *leader, int peer);

/* NULL for lack of memory. */
struct site *crew_site(struct leader *leader, const char *name);

/* Tells a worker that is ready to stop. */
void crew_dismiss_one(struct leader *leader, int peer);

/* Tells those who are ready to stop. Others are told as they come. */
void crew_dismiss(struct leader *leader);
void crew_release(struct leader *leader);

/* ---- deal.c ---- */

int deal_tasks(struct leader *leader, double now);

/* Learns from a worker's answer. */
void deal_learn(struct leader *leader, const struct message_header *header, size_t size);

/* For tasks that have turned out long, before any has answered. */
void deal_singly(struct leader *leader);

/* ---- growth.c ---- */

void growth_note_survey(struct leader *leader, double now);

/* Both come before the worker's state changes. */
void growth_note_ready(struct leader *leader, int peer);
void growth_note_gone(struct leader *leader, int peer, bool lost, double now);

int growth_recruit(struct leader *leader, double now);

/* Whether a lost rank's replacement is to be asked for soon. */
bool growth_is_pending(const struct leader *leader);

/* ---- scaling.c ---- */

/* Starts and stops a pool's workers. It is cheap while nothing is due. */
int scaling_review(struct leader *leader, double now);

/* ---- overtime.c ---- */

/* Both take a worker's first run. The second may take its task out, with a result. */
void overtime_note_begun(struct leader *leader, struct run *run, double now);
void overtime_note_lost(struct leader *leader, struct run *run, double now);

/* Gives up the tasks that hang. Call it right after taking the deliveries. */
void overtime_review(struct leader *leader, double now);
