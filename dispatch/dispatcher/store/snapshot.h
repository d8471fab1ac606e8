/* An ended job as the events that would rebuild it in an empty state: first those of
 * snapshot_outline, then each of snapshot_record, then snapshot_ending. It leaves out the job's
 * environment, which may hold secrets. */
#pragma once

#include "dispatcher/state/attempt.h"

typedef int snapshot_visitor(void *context, const Pb__Event *event);

/* These return -1 as soon as the visitor does, or for lack of memory. */
int snapshot_outline(const struct job *job, snapshot_visitor *visit, void *context);
int snapshot_record(const struct job *job, const struct record *record, snapshot_visitor *visit,
                    void *context);
int snapshot_ending(const struct job *job, snapshot_visitor *visit, void *context);

/* What the journal lacks until a job ends: why nodes were left out, its notices, and a farm's last
 * counts. The outline has them too. */
int snapshot_unjournalled(const struct job *job, snapshot_visitor *visit, void *context);
