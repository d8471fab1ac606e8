/* Drains the backlogs into the RRDs, in sweeps over all series. Private to the store.
 *
 * A sweep goes in batches, each in three stages: read where the files stand, make that durable in
 * the journal, update the files. Now and then a sweep is a checkpoint: it begins with a mark in the
 * journal and ends by syncing the files and dropping the journal before that mark. */
#pragma once

#include "store/recorder.h"
#include "store/store.h"

struct writer;

/* Takes over neither the archive nor the table. It makes the recorder, and so fills the table. */
struct writer *writer_create(struct event_base *base, const struct store_settings *settings,
                             struct archive *archive, struct backlog_table *table,
                             struct problems *problems, struct error *error);
void writer_destroy(struct writer *writer);

struct recorder *writer_recorder(const struct writer *writer);

/* Pauses the writer: it begins no batch, and flushes fail with the text of `reason`. NULL resumes
 * it. */
void writer_hold(struct writer *writer, const struct problem *reason);

/* As store_flush. */
int writer_flush(struct writer *writer, store_flushed *done, void *context);

/* Adds what the writer knows. */
void writer_report(const struct writer *writer, struct store_health *health);
