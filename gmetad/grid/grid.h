/* Our grid: the live state of its members, which are clusters and the grids below it.
 *
 * Sources put values into the model whenever they come. Once a step each cluster is swept: the last
 * value of every live series is sampled, summed and stored. Others may read the fields here, and
 * learn of changes through an observer. Times that are doubles are clock_monotonic seconds. */
#pragma once

#include "base/trusted_clock.h"
#include "config/config.h"
#include "grid/recent.h"
#include "grid/summary.h"

struct event_base;

/* What we keep in the `data` of a series that has had a number. */
struct track {
    double level; /* the value, or a total's rate; NaN if unknown */
    double total; /* the reading from which the next rate counts, and its time */
    double total_time;
    double listed_until;  /* a polled series is live only while its source lists it; else 0 */
    bool is_unstored;     /* it has had a value since its last sample */
    bool is_stale;        /* as observers were last told */
    bool has_stopped;     /* then its level is unknown, and it is not sampled */
    uint32_t unjudged_at; /* for the alerts: how often its host had been judged when it came */
    struct recent recent;
    struct backlog *backlog;
    struct tally *tally; /* NULL if it is not summarized */
};

/* What we keep in the `data` of a host. */
struct presence {
    bool up;          /* as observers were last told */
    bool is_selected; /* for the feed: its selectors are to be worked out anew */
    double streamed;
    double next_stale;       /* none of its series goes stale before this */
    struct host *namesake;   /* the next in their ring, or itself */
    struct subject *subject; /* for the alerts */
};

/* `data` is NULL wherever memory ran out. No function may be NULL, or change the grid. */
struct grid_observer {
    void (*series_changing)(void *context, const struct series *series); /* its level is the old */
    void (*series_set)(void *context, struct series *series);
    void (*series_stale)(void *context, const struct series *series);
    void (*series_sampled)(void *context, const struct series *series, uint32_t time);
    void (*series_released)(void *context, struct series *series);
    void (*host_heard)(void *context, struct host *host);
    void (*host_turned)(void *context, struct host *host, bool up); /* a new host too */
    void (*host_released)(void *context, struct host *host);
    void *context;
};

struct sweep {
    bool running;
    uint32_t time; /* of its samples; 0 if it only renews the summary */
    double as_of;
    struct cursor cursor;
};

/* Names a data_source, and outlasts its configuration. */
struct pacer {
    char *label; /* NULL for none */
    unsigned generation, number;
};

struct member {
    struct grid *grid;
    struct cluster *cluster; /* NULL for a grid, of which we keep only the summary */
    char *authority;         /* of a grid */
    struct summary summary;
    unsigned holders; /* keep it from being forgotten */

    /* Several sources may add to a cluster, but only this one's polls trigger its sweeps. */
    struct pacer pacer;
    uint32_t step;
    bool is_heard; /* then our own clock is the pacer */
    double delivered;
    double summed;
    uint32_t localtime;         /* by the pacer's clock, at its last poll */
    struct trusted_clock clock; /* the pacer's */

    struct sweep sweep;
    struct event *sweeper;
    struct event *metronome;
    char name[];
};

struct grid {
    struct event_base *base;
    const struct config *config;
    struct store *store; /* NULL while nothing is stored */
    struct grid_observer observer;
    struct model *model;
    struct roster members;
    struct descriptions descriptions;
    struct summary summary; /* read it through grid_summary */
    bool summary_is_stale;
    struct recent_budget recent;
    struct event *patrol;
    double patrolled;
    struct event *metronome;
    uint32_t step;
    uint64_t samples;
    uint64_t missed_sweeps;
};

/* `config` must last until it is replaced. A `store` that the caller sets must outlive the grid. */
struct grid *grid_create(struct event_base *base, const struct config *config,
                         const struct grid_observer *observer);

/* The observer hears nothing of this. */
void grid_destroy(struct grid *grid);

void grid_configure(struct grid *grid, const struct config *config);

/* Drops the hosts of clusters that `before` names and the present settings do not. */
void grid_retire_members(struct grid *grid, const struct config *before);

struct member *grid_find_member(const struct grid *grid, const char *name);

/* Finds or adds. Fails with EEXIST if the name belongs to a member of the other kind. A member
 * stays for at least a day after its last member_claim. */
struct member *grid_add_member(struct grid *grid, const char *name, bool is_grid);

/* The sums over all members. */
const struct summary *grid_summary(struct grid *grid);

bool grid_summarizes(const struct grid *grid, const char *metric);

/* Notes that `source` delivers the member, and returns whether it sets the pace. */
bool member_claim(struct member *member, const struct source_config *source, uint32_t step,
                  double now);

/* Sweeps the cluster on our own timer, until grid_stop_listening. */
int member_listen(struct member *member, uint32_t step);
void grid_stop_listening(struct grid *grid);

/* Starts to sweep a cluster, whose state at `as_of` is stored under `time`. */
void member_sweep(struct member *member, uint32_t time, double as_of);

/* Ends a round of the member's summary, and stores it unless `time` is 0. */
void member_publish(struct member *member, uint32_t time);
