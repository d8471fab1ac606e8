/* Runs blocking work (syncs, name look-ups, disk reads) off the event loop, and reports back on it.
 * Threads start when first needed, with all signals blocked. With one thread, work runs in order.
 * Call these from the loop's thread only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct event_base;
struct offload;

typedef void offload_work(void *context);
/* `ran` is false for work that offload_destroy dropped. Either way, release `context` here. */
typedef void offload_done(void *context, bool ran);

struct offload *offload_create(struct event_base *base, unsigned most_threads);

/* Waits for running work, drops the rest, and calls every outstanding `done`. Not from a `done`. */
void offload_destroy(struct offload *offload);

/* Starts no more work, and waits that long for what is running. Fails if some still is: the offload
 * can then not be destroyed. */
int offload_stop(struct offload *offload, unsigned seconds);

/* offload_destroy without the wait, for work that may hang. Each outstanding `done` is called with
 * `ran` false, even if it ran, and maybe later and on another thread: then it and its work may
 * touch nothing but `context`. */
void offload_abandon(struct offload *offload);

/* On success `done` is called exactly once, later. */
int offload_submit(struct offload *offload, offload_work *work, offload_done *done, void *context);

/* While it is hushed, finished work does not wake the loop, and waits for offload_collect. */
void offload_set_hushed(struct offload *offload, bool hushed);

/* Calls `done` for all the work that has finished. Not from a `done`. */
void offload_collect(struct offload *offload);

/* Submitted and not yet done, for callers that cap their queue. */
size_t offload_pending(const struct offload *offload);

/* Visits the context of each of those that has this `work`, so that a caller can join it. */
void offload_each_pending(const struct offload *offload, offload_work *work,
                          void (*visit)(void *context, void *work_context), void *context);
