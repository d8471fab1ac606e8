/* Makes events durable, in batches and off the loop, and replays them. Output that an event points
 * to reaches the disk before the event does.
 *
 *   spool.h    the output and staged files of jobs
 *   archive.h  ended jobs, which move from the state to the history */
#pragma once

#include "base/lease/lease.h"
#include "dispatcher/state/job.h"

struct event_base;

struct store_settings {
    const char *folder;
    struct lease *lease;                      /* of the folder; may be NULL */
    double keep_seconds, keep_output_seconds; /* after a job has ended */
};

/* Replays the journal into `state`, which is new. Blocks. */
struct store *store_create(struct event_base *base, struct state *state,
                           const struct store_settings *settings, struct error *error);

/* Once the state's clock runs, and before any other event. Blocks. */
int store_start(struct store *store, struct error *error);

/* For the Restarted event. */
uint64_t store_spool_gap(const struct store *store);

/* Stops the threads. What waits for them is told so, and must still exist. */
void store_stop(struct store *store);

/* After store_stop. Writes what is left, and calls no waiter. */
void store_destroy(struct store *store);

/* Brings the state's clock up to date, as whoever is called from the loop must first do. */
void store_advance(struct state *state);

/* Called once all events so far are durable. It gets numbers, since what they stand for may be gone
 * by then. */
typedef void store_waiter(void *context, uint64_t first, uint64_t second);
void store_after_commit(struct store *store, store_waiter *waiter, void *context, uint64_t first,
                        uint64_t second);

/* For events that someone waits on: commits without gathering more. */
void store_hurry(struct store *store);

/* Why the last commit failed, or NULL. It is tried again every second. */
const char *store_failure(const struct store *store);

/* The bytes that may still be written before only the floor of free space is left. */
int64_t store_room(const struct store *store);
