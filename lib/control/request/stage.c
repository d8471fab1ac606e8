#include "control/request/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "control/digest.h"
#include "control/job/files.h"

void stage_release(struct stage *stage)
{
    array_release(&stage->files);
    arena_release(&stage->memory);
}

/* What follows the current folder in an absolute path, or NULL. */
static const char *below_current_folder(const char *path)
{
    char *current = get_current_dir_name();
    size_t length = current && current[1] ? strlen(current) : 0;
    bool below = current && strncmp(path, current, length) == 0 && path[length] == '/';

    free(current);
    return below ? path + length + strspn(path + length, "/") : NULL;
}

static int by_path(const void *left, const void *right)
{
    return strcmp((*(Pb__StagedFile *const *)left)->path, (*(Pb__StagedFile *const *)right)->path);
}

/* Fails if too many are left. */
static int drop_repeats(struct stage *stage, struct error *error)
{
    size_t kept = 0;

    array_sort(&stage->files, by_path);
    ARRAY_EACH (file, &stage->files)
        if (kept == 0 || by_path(file, &stage->files.items[kept - 1]) != 0)
            stage->files.items[kept++] = *file;
    stage->files.count = kept;
    if (kept > JOB_MAX_STAGED_FILES)
        return error_set(error, E2BIG,
                         "cannot stage so many: a job takes %d files; send an archive",
                         JOB_MAX_STAGED_FILES);
    return 0;
}

static int add_file(struct stage *stage, const FTSENT *entry, struct error *error)
{
    const char *path = entry->fts_path,
               *relative = path[0] == '/' ? below_current_folder(path) : path;
    const struct stat *status = entry->fts_statp;
    char tidy[PATH_MAX];

    if (strlen(path) >= PATH_MAX)
        return error_set(error, ENAMETOOLONG, "cannot stage %.200s...: the path is too long", path);
    if (!relative || !files_tidy_path(relative, tidy))
        return error_set(
            error, EINVAL,
            "cannot stage %s: it is not below the current folder; copy or link it here", path);
    if (!tidy[0])
        return 0;
    if (stage->files.count == 2 * (size_t)JOB_MAX_STAGED_FILES && drop_repeats(stage, error) < 0)
        return -1;

    Pb__StagedFile *file =
        arena_alloc(&stage->memory, sizeof *file + JOB_DIGEST_SIZE + strlen(tidy) + 1);
    if (!file || array_push(&stage->files, file) < 0)
        return error_no_memory(error);

    uint8_t *digest = memset(file + 1, 0, JOB_DIGEST_SIZE);
    bool is_folder = S_ISDIR(status->st_mode);
    *file = (Pb__StagedFile){MESSAGE(staged_file),
                             .path = memcpy(digest + JOB_DIGEST_SIZE, tidy, strlen(tidy) + 1),
                             .mode = (status->st_mode & 0777) | (is_folder ? S_IFDIR : 0),
                             .size = is_folder ? 0 : (uint64_t)status->st_size,
                             .digest = message_bytes(digest, JOB_DIGEST_SIZE)};
    return 0;
}

/* `before` is the kind of the entry before this one. */
static int add_entry(struct stage *stage, const FTSENT *entry, int before, struct error *error)
{
    if (entry->fts_info == FTS_F || (entry->fts_info == FTS_DP && before == FTS_D))
        return add_file(stage, entry, error);
    if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
        return 0;
    return error_set(error, EINVAL, "cannot stage %s: %s", entry->fts_path,
                     entry->fts_errno ? strerror(entry->fts_errno) : "it is no regular file");
}

int stage_add(struct stage *stage, const char *path, struct error *error)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL);
    int status = 0, before = 0;

    if (!walk)
        return error_system(error, "cannot stage %s", path);
    for (const FTSENT *entry; status == 0 && (entry = fts_read(walk)); before = entry->fts_info)
        status = add_entry(stage, entry, before, error);
    fts_close(walk);
    return status;
}

int stage_describe(struct stage *stage, Pb__JobSpec *spec, struct error *error)
{
    if (drop_repeats(stage, error) < 0)
        return -1;
    spec->staged = stage->files.items;
    spec->n_staged = stage->files.count;
    return 0;
}

static int read_file(Pb__StagedFile *file, struct error *error)
{
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    int64_t size = descriptor < 0 ? -1 : digest_file(descriptor, file->digest.data);

    file_close(descriptor);
    if (size < 0)
        return error_system(error, "cannot stage %s", file->path);
    file->size = (uint64_t)size;
    return 0;
}

int stage_read(struct stage *stage, struct error *error)
{
    if (!stage->is_read)
        ARRAY_EACH (file, &stage->files)
            if (!S_ISDIR((*file)->mode) && read_file(*file, error) < 0)
                return -1;
    stage->is_read = true;
    return 0;
}
