#include "dispatcher/store/records.h"

#include <errno.h>

#include "base/file.h"
#include "dispatcher/v1/v1.h"

/* A replay holds one segment in memory. */
enum { JOURNAL_VERSION = 2, RECORD_OF_EVENT = 1, SEGMENT_SIZE = 8 << 20 };

struct journal *records_open(const char *folder, struct error *error)
{
    char path[PATH_MAX];

    if (file_path(path, error, "%s/" RECORDS_FOLDER, folder) < 0)
        return NULL;
    return journal_open(path, "dispatcher", JOURNAL_VERSION, error);
}

size_t records_add(struct pack *batch, const Pb__Event *event)
{
    size_t offset = journal_begin(batch, RECORD_OF_EVENT);

    message_pack(batch, event);
    journal_end(batch, offset);
    return batch->size - offset;
}

int records_append(struct journal *journal, struct pack *batch, struct error *error)
{
    if (batch->size > 0 && journal_segment_size(journal) > SEGMENT_SIZE)
        journal_rotate(journal);
    return journal_append(journal, batch, error);
}

struct replay {
    event_visitor *visit;
    void *context;
    struct arena arena;
    size_t size;
    struct error *error;
};

static int visit_event(void *context, const Pb__Event *event)
{
    const struct replay *replay = context;

    return replay->visit(replay->context, event, replay->size, replay->error);
}

static int visit_record(void *context, struct journal_record *record, struct error *error)
{
    struct replay *replay = context;

    arena_reset(&replay->arena);
    replay->size = record->body.left;
    if (record->version == 1) {
        error_no_memory(error);
        return v1_read_event(record->type, &record->body, &replay->arena, visit_event, replay);
    }

    errno = 0;
    const Pb__Event *event = message_unpack(&pb__event__descriptor, record->body.next,
                                            record->body.left, &replay->arena);
    if (!event)
        return errno == ENOMEM ? error_no_memory(error) : 0;
    return visit_event(replay, event);
}

int records_replay(const struct journal *journal, uint64_t end, event_visitor *visit, void *context,
                   uint64_t *damaged, struct error *error)
{
    struct replay replay = {.visit = visit, .context = context, .error = error};
    int status = journal_replay_range(journal, 0, end, visit_record, &replay, damaged, error);

    arena_release(&replay.arena);
    return status;
}
