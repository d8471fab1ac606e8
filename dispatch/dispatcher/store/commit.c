#include "dispatcher/store/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "dispatcher/store/records.h"

int spool_path(const char *folder, uint64_t job, char path[PATH_MAX], struct error *error)
{
    return file_path(path, error, "%s/" SPOOL_FOLDER "/%" PRIu64, folder, job);
}

static int by_job_and_place(const void *left, const void *right)
{
    const struct spool_piece *a = left, *b = right;

    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* The pieces are all of one job. */
static int write_spool(struct commit *commit, const struct spool_piece *pieces, size_t count,
                       const char *folder)
{
    char path[PATH_MAX];

    if (spool_path(folder, pieces->job, path, &commit->error) < 0)
        return -1;
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0 && errno == ENOENT) {
        commit->new_spools = true;
        file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }

    bool failed = file < 0;
    for (size_t i = 0; i < count && !failed; i++)
        failed = file_write_at(file, commit->spool_bytes.data + pieces[i].offset, pieces[i].size,
                               pieces[i].place) < 0;
    failed = failed || fdatasync(file) < 0;
    file_close(file);
    return failed ? error_system(&commit->error, "cannot write %s", path) : 0;
}

static int write_spools(struct commit *commit, const char *folder)
{
    size_t count = commit->pieces.count;
    char path[PATH_MAX];
    int status = 0;

    if (count == 0)
        return 0;
    struct spool_piece *sorted = reallocarray(NULL, count, sizeof *sorted);
    if (!sorted)
        return error_no_memory(&commit->error);
    qsort(memcpy(sorted, commit->pieces.items, count * sizeof *sorted), count, sizeof *sorted,
          by_job_and_place);
    for (size_t first = 0, end = 0; first < count && status == 0; first = end) {
        while (end < count && sorted[end].job == sorted[first].job)
            end++;
        status = write_spool(commit, &sorted[first], end - first, folder);
    }
    free(sorted);

    if (status < 0 || !commit->new_spools)
        return status;
    if (file_path(path, &commit->error, "%s/" SPOOL_FOLDER, folder) < 0)
        return -1;
    return folder_sync(path, &commit->error);
}

static void free_spool_space(const struct commit *commit, const char *folder)
{
    char path[PATH_MAX];

    ARRAY_EACH (hole, &commit->holes) {
        int file =
            spool_path(folder, hole->job, path, NULL) < 0 ? -1 : open(path, O_WRONLY | O_CLOEXEC);
        if (file >= 0 && fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                   (off_t)hole->place, (off_t)hole->size) < 0)
            log_warning("cannot free discarded output in %s: %s", path, strerror(errno));
        file_close(file);
    }
    ARRAY_EACH (job, &commit->removed_spools)
        if (spool_path(folder, *job, path, NULL) == 0)
            unlink(path);
}

void commit_write(struct commit *commit, struct journal *journal, const char *folder,
                  struct lease *lease)
{
    struct error error;

    if (commit->written)
        return;
    if (lease_confirm(lease, &commit->error) < 0 || write_spools(commit, folder) < 0 ||
        records_append(journal, &commit->events, &commit->error) < 0)
        return;

    /* Nobody is told that it is safe unless the next head is sure to see it. */
    pack_reset(&commit->events);
    commit->written = lease_confirm(lease, &commit->error) == 0;
    if (!commit->written)
        return;
    free_spool_space(commit, folder);
    if (commit->compaction.planned && compaction_run(&commit->compaction, journal, &error) < 0)
        log_warning("the journal stays as long as it is: %s", error.text);
}

void commit_release(struct commit *commit)
{
    array_release(&commit->pieces);
    pack_release(&commit->spool_bytes);
    pack_release(&commit->events);
    array_release(&commit->holes);
    array_release(&commit->removed_spools);
    compaction_release(&commit->compaction);
}
