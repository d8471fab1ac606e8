/* Gathers records on the loop, and has a thread append and sync them. Private to the store.
 *
 * When an append fails, or would go below the disk's floor, the recorder is broken: it drops what
 * it is given, since that is in the backlogs too, and tries the disk each second until it takes
 * writes again. */
#pragma once

#include "problems/problems.h"
#include "store/backlog.h"

struct event_base;
struct recorder;

struct recorder_handlers {
    /* Called once all that was recorded before recorder_commit is durable, or the recorder has
     * broken. */
    void (*committed)(void *context);
    /* Called when the recorder breaks or resumes. Either way the backlogs hold samples that the
     * journal lacks. */
    void (*interrupted)(void *context);
    void *context;
};

/* Locks the folder, whose name must outlive it, and recovers what the journal there holds into
 * `table`. */
struct recorder *recorder_create(struct event_base *base, const char *folder,
                                 struct backlog_table *table, struct problems *problems,
                                 const struct recorder_handlers *handlers, struct error *error);

/* Appends what is left, blocking. Calls no handler. */
void recorder_destroy(struct recorder *recorder);

void recorder_add_sample(struct recorder *recorder, struct backlog *backlog,
                         const struct sample *sample);
void recorder_add_backlog(struct recorder *recorder, struct backlog *backlog);

/* Where the file stood before the first sample of the series' backlog. */
void recorder_add_position(struct recorder *recorder, struct backlog *backlog, const void *position,
                           size_t size);

/* Records it, unless the journal has it since the last mark. */
void recorder_note_doubt(struct recorder *recorder, const struct doubt *doubt);
void recorder_add_redating(struct recorder *recorder, const struct redating *redating);

/* Syncs now, and later calls `committed` once. */
void recorder_commit(struct recorder *recorder);

/* Sets a mark: what is recorded from here on can be read without what came before. */
void recorder_mark(struct recorder *recorder);

/* Removes what came before the last mark. With `needs_rest`, only if all since then is durable. */
void recorder_drop(struct recorder *recorder, bool needs_rest);
