/* Moves ended jobs from the state to the history, forgets old ones, and reads the history, all off
 * the loop.
 *
 * A job leaves the state only after every read that may have missed it in the history is over. So
 * whoever reads the history and then looks at the state sees each job at least once. */
#pragma once

#include "dispatcher/store/history.h"
#include "dispatcher/store/store.h"

/* For store.c. */
struct archive *archive_create(struct store *store, struct event_base *base, struct error *error);
void archive_stop(struct archive *archive);
void archive_destroy(struct archive *archive);

/* While a job is held it stays in memory. The second accepts NULL. */
void archive_hold(struct job *job);
void archive_release(struct store *store, struct job *job);

/* Each `done` is called exactly once, later, with NULL or with what went wrong. */
typedef void archive_done(void *context, const struct error *failure);

/* Runs `reader` on a thread, unless there is no history yet. It may touch only `context`. */
void archive_read(struct store *store, void (*reader)(struct sql *sql, void *context),
                  archive_done *done, void *context);

/* The job if it is in memory: in the state, or recalled. */
struct job *archive_find(const struct store *store, uint64_t id);

/* For a job that archive_find does not find. During `done` it does, if the history has the job.
 * That lives in a state of its own, and must not be changed. */
void archive_recall(struct store *store, uint64_t id, archive_done *done, void *context);

/* Removes the output of an ended job, and sets `*bytes` to its size. */
void archive_discard_output(struct store *store, uint64_t id, int64_t *bytes, archive_done *done,
                            void *context);
