/* The dispatcher: queues jobs, and gives their tasks to workers. This file owns the loop and the
 * clock, and joins six parts, each of which may use only those below it:
 *
 *   clients/  turns requests into events, and the state into answers
 *   workers/  turns reports into events, and events into orders; it does not use the plan
 *   pools/    asks Slurm for nodes while work waits; it uses only the plan and the state
 *   store/    makes events durable and replays them; the spools; the history
 *   plan/     reads the state and decides: whose turn, where, and what to keep free
 *   state/    jobs, tasks, attempts, nodes and users, and what each event does to them
 *
 * A task's way is: request, event, state, plan, event, order; report, event, state, answer. v1/
 * translates for the peers and journals of the first release. */
#pragma once

#include "dispatcher/clients/clients.h"
#include "dispatcher/pools/pools.h"
#include "dispatcher/workers/workers.h"

struct dispatcher_settings {
    const char *folder;
    struct lease *lease; /* of the folder; may be NULL */
    bool is_standby;
    struct endpoint listen;
    const char *cluster;
    const char *metrics_channel;
    const char *stream_socket;         /* NULL to do without metrics */
    struct pack submit_hosts, readers; /* each a string_list */
    uint64_t output_quota;             /* of each job */
    double keep_seconds, keep_output_seconds;
    double half_life;
};

struct dispatcher {
    struct event_base *base;
    struct state *state;
    struct plan *plan;
    struct store *store;
    struct workers *workers;
    struct clients *clients;
    struct pools *pools;
    struct key key;
    struct event *turn, *tick;
    bool planning;
};

/* Start it zeroed, and stop it even after a failure. `settings` must outlive it. If it runs out of
 * memory it breaks the loop, and its state says so. */
int dispatcher_start(struct dispatcher *dispatcher, struct event_base *base,
                     const struct dispatcher_settings *settings, struct error *error);
void dispatcher_stop(struct dispatcher *dispatcher);
