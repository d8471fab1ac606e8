#include "dispatcher/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "dispatcher/spool.h"

/* A replay holds one segment in memory. */
enum { SEGMENT_SIZE = 8 << 20 };

static int sync_spool(const char *folder, uint64_t job, struct error *error)
{
    char path[PATH_MAX];

    if (spool_path(&(struct spool){.folder = folder, .job = job}, path, error) < 0)
        return -1;

    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool failed = file < 0 ? errno != ENOENT : fdatasync(file) < 0;
    file_close(file);
    return failed ? error_system(error, "cannot sync %s", path) : 0;
}

static int sync_spools(const struct commit *commit, const char *folder, struct error *error)
{
    const uint64_t *jobs = (const uint64_t *)commit->spools.data;
    char path[PATH_MAX];

    for (size_t i = 0; i < commit->spools.size / sizeof *jobs; i++)
        if (sync_spool(folder, jobs[i], error) < 0)
            return -1;
    if (!commit->new_spools)
        return 0;
    return file_path(path, error, "%s/" SPOOL_FOLDER, folder) < 0 ? -1 : folder_sync(path, error);
}

static int append(struct journal *journal, struct pack *events, struct error *error)
{
    if (events->size == 0 && !events->failed)
        return 0;
    if (journal_segment_size(journal) > SEGMENT_SIZE)
        journal_rotate(journal);
    return journal_append(journal, events, error);
}

struct copy {
    struct journal *journal;
    const uint64_t *jobs;
    size_t job_count;
    struct pack events;
};

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static int copy_if_kept(void *context, struct journal_record *record, struct error *error)
{
    struct copy *copy = context;
    struct unpack event = record->body;
    uint64_t job = unpack_u64(&event);

    if (copy->job_count == 0 ||
        !bsearch(&job, copy->jobs, copy->job_count, sizeof job, compare_ids))
        return 0;

    size_t offset = journal_begin(&copy->events, record->type);
    pack_raw(&copy->events, record->body.next, record->body.left);
    journal_end(&copy->events, offset);
    if (copy->events.size < SEGMENT_SIZE)
        return 0;

    int status = append(copy->journal, &copy->events, error);
    pack_reset(&copy->events);
    return status;
}

/* A crash on the way leaves events twice, which a replay allows for. */
static int compact(struct commit *commit, struct journal *journal, const struct pack *fresh,
                   struct error *error)
{
    struct copy copy = {.journal = journal,
                        .jobs = (const uint64_t *)commit->kept_jobs.data,
                        .job_count = commit->kept_jobs.size / sizeof(uint64_t)};
    uint64_t first_new = journal_rotate(journal);

    if (commit->kept_jobs.failed || fresh->failed)
        return error_no_memory(error);
    if (copy.job_count > 0)
        qsort(commit->kept_jobs.data, copy.job_count, sizeof(uint64_t), compare_ids);
    pack_raw(&copy.events, fresh->data, fresh->size);

    bool failed =
        journal_replay_range(journal, 0, first_new, copy_if_kept, &copy, NULL, error) < 0 ||
        append(journal, &copy.events, error) < 0 ||
        journal_drop_before(journal, first_new, error) < 0;
    pack_release(&copy.events);
    return failed ? -1 : 0;
}

void commit_write(struct commit *commit, struct journal *journal, const char *folder)
{
    struct pack fresh = {0};
    struct error error;

    if (commit->written)
        return;
    if (commit->compact)
        pack_raw(&fresh, commit->events.data + commit->fresh_from,
                 commit->events.size - commit->fresh_from);
    commit->written = sync_spools(commit, folder, &commit->error) == 0 &&
                      append(journal, &commit->events, &commit->error) == 0;
    if (commit->written && commit->compact && compact(commit, journal, &fresh, &error) < 0)
        log_warning("the journal stays as long as it is: %s", error.text);
    pack_release(&fresh);
}

void commit_release(struct commit *commit)
{
    pack_release(&commit->events);
    pack_release(&commit->spools);
    pack_release(&commit->kept_jobs);
}
