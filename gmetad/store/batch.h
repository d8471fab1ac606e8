/* Copies of some backlogs, for the writer's thread to work on while the loop goes on adding to the
 * originals. Private to the store. */
#pragma once

#include <stdatomic.h>

#include "store/backlog.h"

struct batch_item {
    struct backlog *backlog; /* the thread reads only `path` and `rewind` */
    struct samples samples;
    bool prepares; /* its position is wanted */
    bool created;
    int32_t file_shift;
    size_t position_offset;
    size_t position_size;
    enum { ITEM_WAITING, ITEM_WRITTEN, ITEM_FAILED, ITEM_REFUSED } outcome;
    int64_t file_time; /* the file's last update, before ours */
};

struct batch {
    struct archive *archive;
    atomic_bool cancelled; /* leaves the rest of the items waiting */
    struct pack positions;
    struct error error;   /* of the last item that failed */
    struct error refusal; /* of the last that the budget had no room for */
    size_t sample_count;
    size_t count;
    size_t capacity;
    struct batch_item items[];
};

struct batch *batch_create(struct archive *archive, size_t capacity);
void batch_destroy(struct batch *batch);

/* Empties it for another use. */
void batch_clear(struct batch *batch);
int batch_add(struct batch *batch, struct backlog *backlog, bool prepares);

/* These two block. */
void batch_prepare(struct batch *batch);
void batch_write(struct batch *batch);
