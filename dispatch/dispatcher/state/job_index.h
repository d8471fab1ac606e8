/* Jobs in the order of their ids, so that a page of a listing costs only its own length. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct job;

struct job_index_entry {
    uint64_t id;
    struct job *job; /* NULL once removed */
};

/* Start it zeroed. */
struct job_index {
    ARRAY(struct job_index_entry) entries;
    size_t count;
};

/* Cheap for an id near the highest. */
int job_index_add(struct job_index *index, struct job *job);
void job_index_remove(struct job_index *index, const struct job *job);
void job_index_release(struct job_index *index);

struct job *job_index_find(const struct job_index *index, uint64_t id);

/* A walk from the newest job below `id` to the oldest. The cursor lasts until the index changes:
 *
 *     size_t cursor = job_index_seek(index, UINT64_MAX);
 *     while ((job = job_index_previous(index, &cursor))) */
size_t job_index_seek(const struct job_index *index, uint64_t id);
struct job *job_index_previous(const struct job_index *index, size_t *cursor);
