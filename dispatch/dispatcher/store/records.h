/* Events as records of the journal. In version 2 the body of each is one Event. */
#pragma once

#include "base/journal/journal.h"
#include "control/message.h"

#define RECORDS_FOLDER "jobs"

struct journal *records_open(const char *folder, struct error *error);

/* Adds one to a batch, and returns its size there. */
size_t records_add(struct pack *batch, const Pb__Event *event);

/* Blocks. */
int records_append(struct journal *journal, struct pack *batch, struct error *error);

/* Returns -1 to fail the replay, having filled the error. `size` is that of the event's record. */
typedef int event_visitor(void *context, const Pb__Event *event, size_t size, struct error *error);

/* Visits the events of the segments below `end`, of whatever version. Blocks. */
int records_replay(const struct journal *journal, uint64_t end, event_visitor *visit, void *context,
                   uint64_t *damaged, struct error *error);
