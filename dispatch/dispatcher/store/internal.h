/* The inside of the store, for the files of this folder alone. */
#pragma once

#include "base/log.h"
#include "dispatcher/state/attempt.h"
#include "dispatcher/store/commit.h"
#include "dispatcher/store/store.h"

struct waiter {
    store_waiter *call;
    void *context;
    uint64_t first, second;
};

struct batch {
    struct commit commit;
    ARRAY(struct waiter) waiters;
    bool knows_room;
    int64_t room; /* on the disk, after it */
};

struct store {
    struct store_settings settings;
    struct state *state;
    struct journal *journal;
    struct archive *archive;
    struct offload *writer, *spool_readers;
    struct event *timer;

    struct batch open;   /* gathers events */
    struct batch closed; /* the writer's while `writing`, and kept after a failure */
    bool writing, failed, hurried;
    struct error failure;
    struct complaint complaint;
    int64_t room;

    /* Bytes in the journal: all, those about jobs in the state, and the last compaction's facts. */
    uint64_t journal_bytes, live_bytes, fact_bytes;
    size_t replayed_size; /* of the event being replayed; 0 once the replay is over */
};

void store_commit_soon(struct store *store);

/* spool.c: gives the disk back what the attempt of an OutputDiscarded event had written. */
void spool_note_discarded(struct store *store, const struct attempt *attempt);
