#include "base/journal/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/journal/segment.h"

#define SEGMENT_NAME "%016" PRIx64 "-%08" PRIx32 ".journal"

struct journal {
    char *folder;
    struct segment_format format;
    struct segment current;
    int descriptor; /* of the current segment, whose file is made by its first append */
    uint64_t size;  /* of its synced part */
};

struct segment_list {
    struct dirent **entries; /* oldest first */
    int count;
};

static bool parse_name(const char *name, struct segment *segment)
{
    char canonical[NAME_MAX + 1];
    char *end;

    segment->number = strtoull(name, &end, 16);
    segment->mark = *end ? (uint32_t)strtoul(end + 1, NULL, 16) : 0;
    snprintf(canonical, sizeof canonical, SEGMENT_NAME, segment->number, segment->mark);
    return strcmp(name, canonical) == 0;
}

static int is_segment(const struct dirent *entry)
{
    struct segment segment;

    return parse_name(entry->d_name, &segment);
}

static int by_name(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static int list_segments(const struct journal *journal, struct segment_list *list,
                         struct error *error)
{
    list->count = scandir(journal->folder, &list->entries, is_segment, by_name);
    return list->count < 0 ? error_system(error, "cannot read the folder %s", journal->folder) : 0;
}

static struct segment listed_segment(const struct segment_list *list, int index)
{
    struct segment segment;

    parse_name(list->entries[index]->d_name, &segment);
    return segment;
}

static void release_list(struct segment_list *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->entries[i]);
    free(list->entries);
}

static int segment_path(const struct journal *journal, const struct segment *segment,
                        char path[PATH_MAX], struct error *error)
{
    return file_path(path, error, "%s/" SEGMENT_NAME, journal->folder, segment->number,
                     segment->mark);
}

static int prepare_folder(const char *folder, struct error *error)
{
    char parent[PATH_MAX];

    if (access(folder, F_OK) == 0)
        return 0;
    if (folder_create(folder, 0700, error) < 0 || file_path(parent, error, "%s/..", folder) < 0)
        return -1;
    return folder_sync(parent, error);
}

struct journal *journal_open(const char *folder, const char *kind, uint32_t version,
                             struct error *error)
{
    struct journal *journal = calloc(1, sizeof *journal);
    struct segment_list list;

    if (!journal || !(journal->folder = strdup(folder))) {
        free(journal);
        error_no_memory(error);
        return NULL;
    }
    journal->descriptor = -1;
    journal->format.version = version;
    snprintf(journal->format.kind, JOURNAL_KIND_SIZE, "%s", kind);
    if (prepare_folder(folder, error) < 0 || list_segments(journal, &list, error) < 0) {
        journal_close(journal);
        return NULL;
    }
    journal->current.number = list.count > 0 ? listed_segment(&list, list.count - 1).number + 1 : 1;
    release_list(&list);
    return journal;
}

int journal_seal(const char *folder, struct error *error)
{
    const struct journal journal = {.folder = (char *)folder};
    struct segment_list list;
    char path[PATH_MAX];
    int result = 0;

    if (list_segments(&journal, &list, error) < 0)
        return errno == ENOENT ? 0 : -1;
    if (list.count > 0) {
        struct segment last = listed_segment(&list, list.count - 1);

        if (segment_path(&journal, &last, path, error) < 0 || file_renew(path, error) < 0 ||
            folder_sync(folder, error) < 0)
            result = -1;
    }
    release_list(&list);
    return result;
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    file_close(journal->descriptor);
    free(journal->folder);
    free(journal);
}

static int create_segment(struct journal *journal, struct error *error)
{
    char path[PATH_MAX];

    if (getentropy(&journal->current.mark, sizeof journal->current.mark) < 0)
        return error_system(error, "cannot draw a random number");
    if (segment_path(journal, &journal->current, path, error) < 0)
        return -1;
    journal->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (journal->descriptor < 0)
        return error_system(error, "cannot write the journal in %s", journal->folder);
    return 0;
}

/* Writes from the end of the synced part, since a failed sync may have dropped what lies beyond. */
static int write_and_sync(int descriptor, off_t offset, const struct pack *header,
                          const struct pack *batch)
{
    if (lseek(descriptor, offset, SEEK_SET) < 0 ||
        file_write_all(descriptor, header->data, header->size) < 0 ||
        file_write_all(descriptor, batch->data, batch->size) < 0)
        return -1;
    return fdatasync(descriptor);
}

static void take_back(struct journal *journal)
{
    int saved_errno = errno;

    /* A file that cannot even be cut is given up, so that the next append tries another. */
    if (ftruncate(journal->descriptor, (off_t)journal->size) < 0)
        journal_rotate(journal);
    errno = saved_errno;
}

int journal_append(struct journal *journal, struct pack *batch, struct error *error)
{
    struct pack header = {0};
    int result = 0;

    if (batch->failed)
        return error_no_memory(error);
    if (batch->size == 0)
        return 0;
    if (journal->descriptor < 0 && create_segment(journal, error) < 0)
        return -1;
    if (journal->size == 0)
        segment_pack_header(&header, &journal->format);
    segment_seal(batch, journal->current.mark);

    if (header.failed)
        result = error_no_memory(error);
    else if (write_and_sync(journal->descriptor, (off_t)journal->size, &header, batch) < 0)
        result = error_system(error, "cannot write the journal in %s", journal->folder);
    else if (journal->size == 0)
        result = folder_sync(journal->folder, error);

    if (result < 0)
        take_back(journal);
    else
        journal->size += header.size + batch->size;
    pack_release(&header);
    return result;
}

uint64_t journal_segment_size(const struct journal *journal)
{
    return journal->size;
}

uint64_t journal_rotate(struct journal *journal)
{
    file_close(journal->descriptor);
    journal->descriptor = -1;
    journal->size = 0;
    return ++journal->current.number;
}

int journal_drop_before(struct journal *journal, uint64_t segment, struct error *error)
{
    struct segment_list list;
    char path[PATH_MAX];
    int result = 0;

    if (list_segments(journal, &list, error) < 0)
        return -1;
    for (int i = 0; i < list.count && result == 0; i++) {
        struct segment old = listed_segment(&list, i);

        if (old.number >= segment || old.number >= journal->current.number)
            break;
        /* A sync for each, so that no crash brings back an older segment without a newer one. */
        result = segment_path(journal, &old, path, error);
        if (result == 0 && unlink(path) < 0)
            result = error_system(error, "cannot remove %s", path);
        if (result == 0)
            result = folder_sync(journal->folder, error);
    }
    release_list(&list);
    return result;
}

int journal_replay_range(const struct journal *journal, uint64_t first, uint64_t end,
                         journal_visitor *visit, void *context, uint64_t *damaged,
                         struct error *error)
{
    struct segment_list list;
    struct pack content = {0};
    char path[PATH_MAX];
    uint64_t skipped = 0;
    int result = 0;

    if (list_segments(journal, &list, error) < 0)
        return -1;
    for (int i = 0; i < list.count && result == 0; i++) {
        struct segment segment = listed_segment(&list, i);

        if (segment.number < first || segment.number >= end)
            continue;
        if (segment_path(journal, &segment, path, error) < 0 ||
            file_read(path, SIZE_MAX, &content, error) < 0)
            result = -1;
        else if (segment_replay(&segment, &journal->format, &content, visit, context, &skipped,
                                error) < 0)
            result = error_prefix(error, "%s: ", path);
    }
    pack_release(&content);
    release_list(&list);
    if (damaged)
        *damaged = skipped;
    return result;
}

int journal_replay(struct journal *journal, journal_visitor *visit, void *context,
                   uint64_t *damaged, struct error *error)
{
    return journal_replay_range(journal, 0, UINT64_MAX, visit, context, damaged, error);
}
