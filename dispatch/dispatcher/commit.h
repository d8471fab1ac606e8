/* The blocking half of the store: one batch on its way to the disk. It touches nothing that the
 * loop uses. */
#pragma once

#include "base/journal/journal.h"

/* Start it zeroed. */
struct commit {
    struct pack events;
    struct pack spools; /* an array of the ids of jobs whose spools are synced first */
    bool new_spools;

    /* Afterwards keep only the events of `kept_jobs`, an array of ids, and those that start at
     * `fresh_from` in this batch. */
    bool compact;
    struct pack kept_jobs;
    size_t fresh_from;

    bool written;
    struct error error; /* if not */
};

/* May be repeated, and does nothing once `written`. */
void commit_write(struct commit *commit, struct journal *journal, const char *folder);
void commit_release(struct commit *commit);
