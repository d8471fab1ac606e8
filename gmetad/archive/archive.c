#include "archive/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "archive/lock.h"
#include "archive/names.h"
#include "archive/room.h"
#include "archive/young.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/hash.h"

enum { LOCK_ATTEMPTS = 6, FIRST_LOCK_PAUSE_MICROSECONDS = 2000, STAT_BLOCK_SIZE = 512 };

struct archive *archive_open(const struct archive_settings *settings, struct error *error)
{
    struct archive *archive = calloc(1, sizeof *archive);

    if (!archive) {
        error_no_memory(error);
        return NULL;
    }
    archive->settings = settings;
    archive->lock = -1;
    for (size_t i = 0; i < ARCHIVE_MUTEXES; i++)
        pthread_mutex_init(&archive->mutexes[i], NULL);
    if (folder_create(settings->root, 0755 & ~settings->umask, error) < 0 ||
        (archive->lock = lock_folder(settings->root, error)) < 0) {
        archive_close(archive);
        return NULL;
    }
    return archive;
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    for (size_t i = 0; i < archive->device_count; i++)
        file_close(archive->devices[i].descriptor);
    for (size_t i = 0; i < ARCHIVE_MUTEXES; i++)
        pthread_mutex_destroy(&archive->mutexes[i]);
    pack_release(&archive->drafts.model);
    file_close(archive->lock);
    free(archive);
}

void archive_set_budget(struct archive *archive, const struct archive_budget *budget)
{
    archive->budget.bytes = budget->bytes;
    archive->budget.share = budget->share;
    archive->budget.least_free = budget->least_free;
}

double archive_size(const struct archive *archive)
{
    return archive->budget.used > 0 ? (double)archive->budget.used : NAN;
}

pthread_mutex_t *archive_claim(struct archive *archive, const char *name, char path[PATH_MAX],
                               struct error *error)
{
    pthread_mutex_t *mutex = &archive->mutexes[hash_bytes(name, strlen(name)) % ARCHIVE_MUTEXES];

    if (file_path(path, error, "%s/%s", archive->settings->root, name) < 0)
        return NULL;
    pthread_mutex_lock(mutex);
    return mutex;
}

bool archive_wait_for_lock(unsigned *attempts)
{
    if (!strstr(rrd_get_error(), "could not lock") || ++*attempts >= LOCK_ATTEMPTS)
        return false;
    usleep(FIRST_LOCK_PAUSE_MICROSECONDS << *attempts);
    rrd_clear_error();
    return true;
}

int archive_fail(struct error *error, const char *action, const char *path)
{
    if (!rrd_test_error() || errno == ENOSPC || errno == EDQUOT || errno == EROFS)
        return error_system(error, "cannot %s %s", action, path);
    return error_set(error, EIO, "cannot %s %s: %s", action, path, rrd_get_error());
}

const char **archive_list_arguments(const struct pack *texts, int *count)
{
    const char *text = (const char *)texts->data;

    *count = 0;
    for (size_t at = 0; !texts->failed && at < texts->size; at += strlen(text + at) + 1)
        ++*count;

    const char **arguments = texts->failed ? NULL : calloc((size_t)*count + 1, sizeof *arguments);
    for (int i = 0; arguments && i < *count; i++, text += strlen(text) + 1)
        arguments[i] = text;
    return arguments;
}

/* Clusters may be mounted or linked from other file systems than the root's. */
static int note_device(struct archive *archive, const struct header *header, const char *path,
                       struct error *error)
{
    for (size_t i = 0; i < archive->device_count; i++)
        if (archive->devices[i].number == header->status.st_dev)
            return 0;
    if (archive->device_count == ARCHIVE_MOST_DEVICES && archive_sync(archive, error) < 0)
        return -1;

    /* Open it anew, read-only. A descriptor that is open for writing would prevent a remount. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_system(error, "cannot open %s", path);
    archive->devices[archive->device_count].number = header->status.st_dev;
    archive->devices[archive->device_count++].descriptor = descriptor;
    return 0;
}

int archive_sync(struct archive *archive, struct error *error)
{
    while (archive->device_count > 0) {
        int descriptor = archive->devices[archive->device_count - 1].descriptor;

        if (syncfs(descriptor) < 0)
            return error_system(error, "cannot sync %s", archive->settings->root);
        close(descriptor);
        archive->device_count--;
    }
    return 0;
}

bool archive_expect(struct archive *archive, const struct samples *samples)
{
    char path[PATH_MAX];

    return file_path(path, NULL, "%s/%s", archive->settings->root, samples->path) == 0 &&
           header_expect(path) < 0 && errno == ENOENT &&
           archive_draft_file(archive, path, samples, NULL) == 0;
}

static int prepare_file(struct archive *archive, const char *path, const struct samples *samples,
                        const struct archive_position *rewind, struct pack *position,
                        struct error *error)
{
    struct header header;
    int result = header_open(&header, path, O_RDWR, error);
    bool creates = result < 0 && errno == ENOENT;

    if (creates && (result = archive_draft_file(archive, path, samples, error)) == 0 &&
        (result = archive_publish_drafts(archive, error)) == 0)
        result = header_open(&header, path, O_RDWR, error);
    if (result == 0 && rewind->bytes.size > 0 &&
        header_rewind(&header, &rewind->bytes, rewind->through) < 0)
        result = error_system(error, "cannot write %s", path);
    if (result == 0) {
        header_save_position(&header, position);
        header_expect_rows(&header, samples->items[samples->count - 1].time);
    }
    header_close(&header);
    return result < 0 ? result : creates;
}

int archive_shift(struct archive *archive, const char *name, int64_t seconds, struct error *error)
{
    char path[PATH_MAX];
    pthread_mutex_t *claim = archive_claim(archive, name, path, error);
    struct header header;

    if (!claim)
        return -1;

    int result = header_open(&header, path, O_RDWR, error);
    if (result == 0 && header_shift(&header, seconds) < 0)
        result = error_system(error, "cannot write %s", path);
    header_close(&header);
    pthread_mutex_unlock(claim);
    return result;
}

int archive_prepare(struct archive *archive, const struct samples *samples,
                    const struct archive_position *rewind, struct pack *position,
                    struct error *error)
{
    char path[PATH_MAX];
    pthread_mutex_t *claim = archive_claim(archive, samples->path, path, error);

    if (!claim)
        return -1;

    int result = prepare_file(archive, path, samples, rewind, position, error);
    pthread_mutex_unlock(claim);
    return result;
}

/* librrd writes through a mapping, so a hole that a full disk cannot fill would raise SIGBUS. */
static int fill_holes(const struct header *header, const char *path, struct error *error)
{
    off_t missing = header->status.st_size - header->status.st_blocks * STAT_BLOCK_SIZE;

    if (missing <= 0)
        return 0;
    if (room_check(path, missing, error) < 0)
        return error_prefix(error, "cannot write %s: ", path);
    if (fallocate(header->descriptor, 0, 0, header->status.st_size) == 0 || errno == EOPNOTSUPP)
        return 0;
    return error_system(error, "cannot write %s", path);
}

static int check_sources(const struct header *header, const char *path, enum series_kind kind,
                         struct error *error)
{
    unsigned long wanted = kind == SERIES_SUMMARY ? 2 : 1;

    if (header->head->ds_cnt != wanted)
        return error_set(error, EBADMSG, "%s has %lu data sources in place of %lu; move it away",
                         path, header->head->ds_cnt, wanted);

    /* A COMPUTE source takes no value, and librrd runs its formula unchecked. */
    for (size_t i = 0; i < wanted; i++)
        if (strncmp(header->sources[i].dst, "COMPUTE", DST_SIZE) == 0)
            return error_set(error, EBADMSG, "%s has a computed data source; move it away", path);
    return 0;
}

static int apply_updates(const char *path, const struct pack *texts, struct error *error)
{
    int count, result;
    const char **arguments = archive_list_arguments(texts, &count);
    unsigned attempts = 0;

    if (!arguments)
        return error_no_memory(error);
    rrd_clear_error();
    errno = 0;
    do
        result = rrd_updatex_r(path, NULL, RRD_SKIP_PAST_UPDATES, count, arguments);
    while (result < 0 && archive_wait_for_lock(&attempts));
    if (result < 0)
        archive_fail(error, "update", path);
    free(arguments);
    return result;
}

/* Opens a file that has room for the samples. */
static int open_grown(struct archive *archive, struct header *header, const char *path,
                      const struct samples *samples, struct error *error)
{
    if (header_open(header, path, O_RDWR, error) < 0)
        return -1;

    int64_t growth = young_growth(header, samples->items[samples->count - 1].time);
    if (growth == 0)
        return 0;
    if (budget_check(&archive->budget, archive->settings->root, growth, error) < 0)
        return ARCHIVE_REFUSED;
    if (room_check(path, header->status.st_size + growth, error) < 0)
        return error_prefix(error, "cannot grow %s: ", path);
    if (young_grow(header, path, error) < 0)
        return -1;
    budget_charge(&archive->budget, growth);
    header_close(header);
    if (header_open(header, path, O_RDWR, error) < 0)
        return -1;
    /* It is cached in large folios, which every update would dirty whole. */
    posix_fadvise(header->descriptor, 0, 0, POSIX_FADV_DONTNEED);
    return 0;
}

int archive_update(struct archive *archive, const struct samples *samples, int64_t *file_time,
                   struct error *error)
{
    char path[PATH_MAX];
    pthread_mutex_t *claim = archive_claim(archive, samples->path, path, error);
    struct header header;
    struct pack texts = {0};

    if (!claim)
        return -1;

    int result = open_grown(archive, &header, path, samples, error);
    if (result == 0 &&
        (check_sources(&header, path, samples->kind, error) < 0 ||
         fill_holes(&header, path, error) < 0 || note_device(archive, &header, path, error) < 0))
        result = -1;
    if (result == 0) {
        archive_format_updates(&header, samples, &texts);
        *file_time = *header.last_update;
        result = texts.size > 0 || texts.failed ? apply_updates(path, &texts, error) : 0;
    }
    header_close(&header);
    pthread_mutex_unlock(claim);
    pack_release(&texts);
    return result;
}

int64_t archive_last_update(const struct archive *archive)
{
    char folder[PATH_MAX], path[PATH_MAX];
    int64_t latest = 0;

    if (file_path(folder, NULL, "%s/" NAMES_SUMMARY_FOLDER, archive->settings->root) < 0)
        return 0;

    DIR *entries = opendir(folder);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        struct header header;

        if (file_path(path, NULL, "%s/%s", folder, entry->d_name) < 0)
            continue;
        if (header_open(&header, path, O_RDONLY, NULL) == 0 && *header.last_update > latest)
            latest = *header.last_update;
        header_close(&header);
    }
    if (entries)
        closedir(entries);
    return latest;
}

double archive_free_space(const struct archive *archive)
{
    struct statvfs status;

    if (statvfs(archive->settings->root, &status) < 0)
        return NAN;
    return (double)status.f_bavail * (double)status.f_frsize;
}
