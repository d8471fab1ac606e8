/* Once most of the journal is about jobs that have left the state, the events of the others are
 * copied to new segments, followed by the present facts about nodes and users. The old segments
 * then go. A crash on the way leaves events twice, which a replay allows for. */
#pragma once

#include "base/journal/journal.h"
#include "dispatcher/state/state.h"

typedef ARRAY(uint64_t) id_list;

/* Start it zeroed. */
struct compaction {
    bool planned;
    id_list jobs, environments;
    struct pack facts; /* a batch */
};

/* On the loop, when all the state's events are in the batch that it follows. */
void compaction_plan(struct compaction *compaction, const struct state *state);

/* Blocks. */
int compaction_run(struct compaction *compaction, struct journal *journal, struct error *error);
void compaction_release(struct compaction *compaction);
