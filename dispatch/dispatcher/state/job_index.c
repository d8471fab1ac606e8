#include "dispatcher/state/job_index.h"

#include <string.h>

#include "dispatcher/state/job.h"

size_t job_index_seek(const struct job_index *index, uint64_t id)
{
    size_t low = 0, high = index->entries.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->entries.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct job_index_entry *entry_of(const struct job_index *index, uint64_t id)
{
    size_t at = job_index_seek(index, id);

    return at < index->entries.count && index->entries.items[at].id == id
               ? &index->entries.items[at]
               : NULL;
}

struct job *job_index_find(const struct job_index *index, uint64_t id)
{
    const struct job_index_entry *entry = id > 0 ? entry_of(index, id) : NULL;

    return entry ? entry->job : NULL;
}

struct job *job_index_previous(const struct job_index *index, size_t *cursor)
{
    while (*cursor > 0)
        if (index->entries.items[--*cursor].job)
            return index->entries.items[*cursor].job;
    return NULL;
}

int job_index_add(struct job_index *index, struct job *job)
{
    size_t at = job_index_seek(index, job->id);

    if (at == index->entries.count || index->entries.items[at].id != job->id) {
        if (array_extend(&index->entries, index->entries.count + 1) < 0)
            return -1;
        memmove(&index->entries.items[at + 1], &index->entries.items[at],
                (index->entries.count - 1 - at) * sizeof(struct job_index_entry));
    }
    index->entries.items[at] = (struct job_index_entry){job->id, job};
    index->count++;
    return 0;
}

void job_index_remove(struct job_index *index, const struct job *job)
{
    struct job_index_entry *removed = entry_of(index, job->id);

    if (!removed || !removed->job)
        return;
    removed->job = NULL;
    if (--index->count == 0) {
        job_index_release(index);
    } else if (index->count < index->entries.count / 2) {
        size_t kept = 0;
        ARRAY_EACH (entry, &index->entries)
            if (entry->job)
                index->entries.items[kept++] = *entry;
        index->entries.count = kept;
    }
}

void job_index_release(struct job_index *index)
{
    array_release(&index->entries);
    index->count = 0;
}
