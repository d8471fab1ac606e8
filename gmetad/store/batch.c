#include "store/batch.h"

#include <stdlib.h>
#include <string.h>

struct batch *batch_create(struct archive *archive, size_t capacity)
{
    struct batch *batch = calloc(1, sizeof *batch + capacity * sizeof *batch->items);

    if (batch) {
        batch->archive = archive;
        batch->capacity = capacity;
    }
    return batch;
}

void batch_destroy(struct batch *batch)
{
    if (batch)
        batch_clear(batch);
    free(batch);
}

void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        free((void *)batch->items[i].samples.items);
    pack_release(&batch->positions);
    batch->count = 0;
    batch->sample_count = 0;
}

int batch_add(struct batch *batch, struct backlog *backlog, bool prepares)
{
    struct samples samples = backlog_samples(backlog);
    struct sample *copy = malloc(samples.count * sizeof *copy);

    if (!copy)
        return -1;
    samples.items = memcpy(copy, samples.items, samples.count * sizeof *copy);
    batch->items[batch->count++] = (struct batch_item){.backlog = backlog,
                                                       .samples = samples,
                                                       .prepares = prepares || backlog->file_shift,
                                                       .file_shift = backlog->file_shift};
    backlog->file_shift = 0;
    batch->sample_count += samples.count;
    return 0;
}

/* A call that succeeds may leave a text too, which must not replace the cause of a failure. */
static void fail_item(struct batch *batch, struct batch_item *item, int result,
                      const struct error *error)
{
    item->outcome = result == ARCHIVE_REFUSED ? ITEM_REFUSED : ITEM_FAILED;
    *(result == ARCHIVE_REFUSED ? &batch->refusal : &batch->error) = *error;
}

void batch_prepare(struct batch *batch)
{
    static const struct archive_position nowhere;
    struct error error;

    for (size_t i = 0; i < batch->count && !batch->cancelled; i++)
        if (batch->items[i].prepares)
            batch->items[i].created = archive_expect(batch->archive, &batch->items[i].samples);
    archive_publish_drafts(batch->archive, NULL);
    for (size_t i = 0; i < batch->count && !batch->cancelled; i++) {
        struct batch_item *item = &batch->items[i];
        const struct archive_position *rewind = item->backlog->rewind;

        if (!item->prepares)
            continue;
        /* If this fails, the file shows as damaged or as ahead of the clock. */
        if (item->file_shift)
            archive_shift(batch->archive, item->samples.path, item->file_shift, NULL);
        item->position_offset = batch->positions.size;

        int result = archive_prepare(batch->archive, &item->samples, rewind ? rewind : &nowhere,
                                     &batch->positions, &error);
        if (result < 0)
            fail_item(batch, item, result, &error);
        item->created = result > 0 || (item->created && result == 0);
        item->position_size = batch->positions.size - item->position_offset;
    }
    if (archive_settle(batch->archive, &error) < 0)
        for (size_t i = 0; i < batch->count; i++)
            fail_item(batch, &batch->items[i], -1, &error);
}

void batch_write(struct batch *batch)
{
    struct error error;

    for (size_t i = 0; i < batch->count && !batch->cancelled; i++) {
        struct batch_item *item = &batch->items[i];

        if (item->outcome != ITEM_WAITING)
            continue;

        int result = archive_update(batch->archive, &item->samples, &item->file_time, &error);
        if (result < 0)
            fail_item(batch, item, result, &error);
        else
            item->outcome = ITEM_WRITTEN;
    }
}
