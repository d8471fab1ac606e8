#include "store/records.h"

#include <stdlib.h>
#include <string.h>

struct alias {
    uint32_t id;
    struct backlog *backlog;
    UT_hash_handle hh;
};

struct recovery {
    struct backlog_table *table;
    struct alias *aliases;
    uint32_t highest_id;
};

static struct alias *find_alias(const struct recovery *recovery, uint32_t id)
{
    struct alias *alias;

    HASH_FIND(hh, recovery->aliases, &id, sizeof id, alias);
    return alias;
}

static struct alias *add_alias(struct recovery *recovery, uint32_t id)
{
    struct alias *alias = calloc(1, sizeof *alias);

    if (!alias)
        return NULL;
    alias->id = id;
    HASH_ADD(hh, recovery->aliases, id, sizeof id, alias);
    if (HASH_ADD_FAILED(alias)) {
        free(alias);
        return NULL;
    }
    return alias;
}

static void release_aliases(struct recovery *recovery)
{
    struct alias *alias = recovery->aliases;

    HASH_CLEAR(hh, recovery->aliases);
    for (struct alias *next; alias; alias = next) {
        next = alias->hh.next;
        free(alias);
    }
}

/* An id must not be given out again even if its RECORD_SERIES was lost. */
static uint32_t read_id(struct recovery *recovery, struct unpack *body)
{
    uint32_t id = unpack_u32(body);

    if (id > recovery->highest_id)
        recovery->highest_id = id;
    return id;
}

static struct backlog *read_backlog(struct recovery *recovery, struct unpack *body)
{
    const struct alias *alias = find_alias(recovery, read_id(recovery, body));

    return alias ? alias->backlog : NULL;
}

static int recover_series(struct recovery *recovery, struct unpack *body)
{
    uint32_t id = read_id(recovery, body);
    uint8_t kind = unpack_u8(body);
    uint32_t step = unpack_u32(body);
    const char *path = unpack_string(body);

    if (body->failed || step == 0)
        return 0;

    struct alias *alias = find_alias(recovery, id);
    if (!alias && !(alias = add_alias(recovery, id)))
        return -1;
    if (!(alias->backlog = backlog_find_or_add(recovery->table, path)))
        return -1;
    alias->backlog->kind = kind;
    alias->backlog->step = step;
    return 0;
}

static int recover_samples(struct recovery *recovery, struct unpack *body)
{
    struct sample sample = {.time = unpack_u32(body)};

    sample.hosts = unpack_u32(body);
    while (body->left > 0 && !body->failed) {
        struct backlog *backlog = read_backlog(recovery, body);

        sample.value = unpack_double(body);
        if (backlog && !body->failed && sample.time > backlog->last_time &&
            backlog_insert(recovery->table, backlog, backlog->count, &sample) < 0)
            return -1;
    }
    return 0;
}

/* Its later samples may have been journalled, and so recovered, before it. */
static int recover_backlog(struct recovery *recovery, struct unpack *body)
{
    struct backlog *backlog = read_backlog(recovery, body);
    uint32_t index = 0;

    while (backlog && body->left > 0) {
        struct sample sample = {.time = unpack_u32(body)};

        sample.hosts = unpack_u32(body);
        sample.value = unpack_double(body);
        if (body->failed || (index > 0 && sample.time <= backlog->samples[index - 1].time))
            break;
        while (index < backlog->count && backlog->samples[index].time < sample.time)
            index++;
        if ((index == backlog->count || backlog->samples[index].time != sample.time) &&
            backlog_insert(recovery->table, backlog, index, &sample) < 0)
            return -1;
    }
    return 0;
}

/* Go back to the first position whose samples are all still in the journal. Earlier positions lost
 * their samples to a checkpoint, which proves that the file was durable up to this one. */
static int recover_position(struct recovery *recovery, struct unpack *body)
{
    struct backlog *backlog = read_backlog(recovery, body);
    uint32_t time = unpack_u32(body);
    size_t size;
    const uint8_t *bytes = unpack_bytes(body, &size);
    uint32_t index = 0;

    if (!backlog || body->failed || backlog->rewind)
        return 0;
    while (index < backlog->count && backlog->samples[index].time != time)
        index++;
    if (index == backlog->count)
        return 0;
    backlog_consume(recovery->table, backlog, index);
    if (!(backlog->rewind = calloc(1, sizeof *backlog->rewind)))
        return -1;
    pack_raw(&backlog->rewind->bytes, bytes, size);
    return backlog->rewind->bytes.failed ? -1 : 0;
}

static void recover_doubt(struct recovery *recovery, struct unpack *body)
{
    struct doubt doubt = {.since = unpack_u32(body)};

    doubt.lead = unpack_u32(body);
    if (!body->failed)
        recovery->table->doubt = doubt;
}

static void recover_redating(struct recovery *recovery, struct unpack *body)
{
    struct redating redating = {.after = unpack_u32(body)};

    redating.seconds = (int64_t)unpack_u64(body);
    if (!body->failed)
        backlogs_redate(recovery->table, &redating);
}

static int recover_record(void *context, struct journal_record *record, struct error *error)
{
    struct recovery *recovery = context;
    int result = 0;

    switch (record->type) {
    case RECORD_SERIES:
        result = recover_series(recovery, &record->body);
        break;
    case RECORD_SAMPLES:
        result = recover_samples(recovery, &record->body);
        break;
    case RECORD_BACKLOG:
        result = recover_backlog(recovery, &record->body);
        break;
    case RECORD_POSITION:
        result = recover_position(recovery, &record->body);
        break;
    case RECORD_RESUMED:
        for (struct backlog *backlog = recovery->table->first; backlog; backlog = backlog->hh.next)
            backlog_forget_rewind(backlog);
        break;
    case RECORD_DOUBT:
        recover_doubt(recovery, &record->body);
        break;
    case RECORD_REDATING:
        recover_redating(recovery, &record->body);
        break;
    default:
        break;
    }
    return result < 0 ? error_no_memory(error) : 0;
}

int records_recover(struct journal *journal, struct backlog_table *table, uint64_t *damaged,
                    struct error *error)
{
    struct recovery recovery = {.table = table};
    int result = journal_replay(journal, recover_record, &recovery, damaged, error);

    release_aliases(&recovery);
    table->last_id = recovery.highest_id;
    for (struct backlog *backlog = table->first; backlog; backlog = backlog->hh.next) {
        backlog->id = ++table->last_id;
        if (backlog->rewind)
            backlog->rewind->through = backlog->last_time;
    }
    return result;
}
