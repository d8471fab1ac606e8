#include "store/backlog.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Backlogs are many and short, so they grow by little. */
enum { LEAST_GROWTH = 8 };

struct backlog *backlog_find(const struct backlog_table *table, const char *path)
{
    struct backlog *backlog;

    HASH_FIND_STR(table->first, path, backlog);
    return backlog;
}

struct backlog *backlog_find_or_add(struct backlog_table *table, const char *path)
{
    struct backlog *backlog = backlog_find(table, path);
    size_t length = strlen(path);

    if (backlog || !(backlog = calloc(1, sizeof *backlog + length + 1)))
        return backlog;
    memcpy(backlog->path, path, length + 1);
    backlog->id = ++table->last_id;
    HASH_ADD_KEYPTR(hh, table->first, backlog->path, length, backlog);
    if (HASH_ADD_FAILED(backlog)) {
        free(backlog);
        return NULL;
    }
    return backlog;
}

void backlog_remove(struct backlog_table *table, struct backlog *backlog)
{
    backlog_consume(table, backlog, backlog->count);
    backlog_forget_rewind(backlog);
    HASH_DEL(table->first, backlog);
    free(backlog);
}

size_t backlog_count(const struct backlog_table *table)
{
    return HASH_COUNT(table->first);
}

static void set_samples(struct backlog_table *table, struct backlog *backlog,
                        struct sample *samples, size_t capacity)
{
    table->bytes += capacity * sizeof *samples;
    table->bytes -= backlog->capacity * sizeof *samples;
    backlog->samples = samples;
    backlog->capacity = (uint32_t)capacity;
}

static int resize(struct backlog_table *table, struct backlog *backlog, size_t capacity)
{
    struct sample *resized = reallocarray(backlog->samples, capacity, sizeof *resized);

    if (!resized)
        return -1;
    set_samples(table, backlog, resized, capacity);
    return 0;
}

int backlog_insert(struct backlog_table *table, struct backlog *backlog, uint32_t index,
                   const struct sample *sample)
{
    size_t grown = (size_t)backlog->count + LEAST_GROWTH + backlog->count / 64 * 16;

    if (backlog->count == backlog->capacity && resize(table, backlog, grown) < 0)
        return -1;
    if (index < backlog->count)
        memmove(backlog->samples + index + 1, backlog->samples + index,
                (backlog->count - index) * sizeof *sample);
    backlog->samples[index] = *sample;
    backlog->last_time = backlog->samples[backlog->count++].time;
    table->samples++;
    return 0;
}

void backlog_consume(struct backlog_table *table, struct backlog *backlog, uint32_t count)
{
    if (count == 0)
        return;
    backlog->count -= count;
    table->samples -= count;
    if (backlog->count == 0) {
        free(backlog->samples);
        set_samples(table, backlog, NULL, 0);
        return;
    }
    memmove(backlog->samples, backlog->samples + count, backlog->count * sizeof *backlog->samples);
    resize(table, backlog, backlog->count);
}

uint32_t redating_apply(const struct redating *redating, uint32_t time)
{
    if (time <= redating->after)
        return time;
    return (uint32_t)fmax(1, fmin(time + (double)redating->seconds, UINT32_MAX));
}

static void redate(struct backlog_table *table, struct backlog *backlog,
                   const struct redating *redating)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < backlog->count; i++) {
        struct sample sample = backlog->samples[i];

        sample.time = redating_apply(redating, sample.time);
        if (kept == 0 || sample.time > backlog->samples[kept - 1].time)
            backlog->samples[kept++] = sample;
    }
    table->samples -= backlog->count - kept;
    backlog->count = kept;
    backlog->last_time =
        kept > 0 ? backlog->samples[kept - 1].time : redating_apply(redating, backlog->last_time);
}

void backlogs_redate(struct backlog_table *table, const struct redating *redating)
{
    for (struct backlog *backlog = table->first; backlog; backlog = backlog->hh.next)
        redate(table, backlog, redating);
}

void backlog_forget_rewind(struct backlog *backlog)
{
    if (backlog->rewind)
        pack_release(&backlog->rewind->bytes);
    free(backlog->rewind);
    backlog->rewind = NULL;
}

struct samples backlog_samples(const struct backlog *backlog)
{
    return (struct samples){.path = backlog->path,
                            .kind = backlog->kind,
                            .step = backlog->step,
                            .items = backlog->samples,
                            .count = backlog->count};
}
