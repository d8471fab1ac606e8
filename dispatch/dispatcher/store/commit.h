/* The blocking half of the store: one batch on its way to the disk. It changes nothing that the
 * loop reads meanwhile. */
#pragma once

#include <limits.h>

#include "base/journal/journal.h"
#include "base/lease/lease.h"
#include "dispatcher/store/compaction.h"

#define SPOOL_FOLDER "spool"

struct spool_piece {
    uint64_t job, place, size;
    size_t offset; /* in `spool_bytes` */
};

/* Start it zeroed. */
struct commit {
    /* First these are written and synced. The bytes stay here until then: after a failed sync the
     * kernel drops its copy, and only writing them again can save them. */
    ARRAY(struct spool_piece) pieces;
    struct pack spool_bytes;
    bool new_spools;

    /* Then the events. */
    struct pack events;

    /* Then what they have made needless goes. */
    ARRAY(struct spool_piece) holes;
    ARRAY(uint64_t) removed_spools;
    struct compaction compaction;

    bool written;
    struct error error; /* if not */
};

/* May be repeated, and does nothing once `written`. */
void commit_write(struct commit *commit, struct journal *journal, const char *folder,
                  struct lease *lease);
void commit_release(struct commit *commit);

int spool_path(const char *folder, uint64_t job, char path[PATH_MAX], struct error *error);
