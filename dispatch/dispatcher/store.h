/* Makes events durable, in batches and off the loop. Output that an event points to reaches the
 * disk before the event does. Once most of the journal is about forgotten jobs, the rest is copied
 * to new segments and the old ones go.
 *
 * Every event starts with the u64 id of its job, or 0. */
#pragma once

#include "base/journal/journal.h"
#include "dispatcher/job.h"

struct store *store_create(struct dispatcher *dispatcher, struct error *error);

/* Writes what is left, and calls no waiter. */
void store_destroy(struct store *store);

/* These two block, and are for start-up. */
int store_replay(struct store *store, journal_visitor *visit, void *context, struct error *error);
int store_flush(struct store *store, struct error *error);

/* Pack the rest of the event into what store_begin returns. `job` may be NULL. */
struct pack *store_begin(struct store *store, uint16_t type, struct job *job);
void store_end(struct store *store);

/* Its events need not be kept. */
void store_forget(struct store *store, const struct job *job);

/* Called once all events so far are durable. It gets numbers, since what they stand for may be gone
 * by then. */
typedef void store_waiter(struct dispatcher *dispatcher, uint64_t first, uint64_t second);
void store_after_commit(struct store *store, store_waiter *waiter, uint64_t first, uint64_t second);

/* For events that someone waits on: commits without gathering more. */
void store_hurry(struct store *store);

/* Why the last commit failed, or NULL. It is tried again every second. */
const char *store_failure(const struct store *store);
