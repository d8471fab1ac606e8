/* The dispatcher: queues jobs, and gives their tasks to workers. Each of its parts has a file, and
 * they reach each other through this struct.
 *
 *   What it knows    node.c resources.c job.c needs.c tasks.c attempt.c stint.c spool.c
 *   What it decides  schedule.c fit.c claim.c gang.c settle.c lifecycle.c faults.c retention.c
 *   What it keeps    store.c commit.c events.c restore.c
 *   Workers          workers.c admit.c reports.c briefing.c, and metrics.c for their gmonds
 *   Clients          session.c submit.c watch.c query.c listing.c details.c why.c
 *   Ranks            groups.c
 *
 * Nothing here is called back from inside a send, so a part may send to any link at any time. */
#pragma once

#include "base/net/address.h"
#include "control/key.h"
#include "dispatcher/held.h"
#include "wire/users.h"

struct dispatcher_settings {
    const char *folder;
    struct endpoint listen;
    const char *cluster;
    const char *metrics_channel;
    const char *stream_socket; /* NULL to do without metrics */
    struct pack submit_hosts;  /* a string_list */
    struct pack readers;       /* likewise */
    uint64_t output_quota;     /* of each job */
    double keep_seconds;       /* after a job has ended */
};

struct nodes {
    struct node *by_name;
    struct pack by_index;   /* an array of pointers */
    struct node *by_change; /* a list, with the latest change last */
    uint64_t changes;
    size_t slots, free_slots; /* of those that take work */
};

struct jobs {
    struct job *by_id; /* iterates from the oldest */
    struct job *by_token;
    struct job *unfinished, *ended; /* lists, the second in the order of their ends */
    size_t unfinished_count;
    struct user *users;
    uint64_t last_id;
};

struct dispatcher {
    const struct dispatcher_settings *settings;
    struct key key;
    struct event_base *base;
    struct offload *offload;

    struct nodes nodes;
    struct jobs jobs;
    struct attempt *attempts; /* those that have not ended, by id */
    uint64_t last_attempt;
    /* After a restart, jobs from the journal wait until workers have said what they hold. */
    double recovering_until; /* 0 once that is over */

    struct store *store;
    struct scheduler *scheduler;
    struct lifecycle *lifecycle;
    struct metrics *metrics;
    struct workers *workers;
    struct sessions *sessions;
    struct event *tick;
    double last_tick;
};

/* Start it zeroed, with `settings` and `base`. Stop it even after a failure. */
int dispatcher_start(struct dispatcher *dispatcher, struct error *error);
void dispatcher_stop(struct dispatcher *dispatcher);
