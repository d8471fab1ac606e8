#include "request/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "control/digest.h"

void stage_release(struct stage *stage)
{
    pack_release(&stage->paths);
}

/* What follows the current folder in an absolute path, or NULL. */
static const char *below_current_folder(const char *path)
{
    char *current = get_current_dir_name();
    size_t length = current && current[1] ? strlen(current) : 0;
    bool below = current && strncmp(path, current, length) == 0 && path[length] == '/';

    free(current);
    return below ? path + length : NULL;
}

/* Writes it relative to the current folder, without "." and empty parts. */
static int tidy_path(const char *path, char tidy[PATH_MAX], struct error *error)
{
    const char *part = path[0] == '/' ? below_current_folder(path) : path;
    size_t size = 0;

    if (strlen(path) >= PATH_MAX)
        return error_set(error, ENAMETOOLONG, "cannot stage %.200s...: the path is too long", path);
    while (part && *(part += strspn(part, "/"))) {
        size_t length = strcspn(part, "/");

        if (length == 2 && strncmp(part, "..", 2) == 0)
            break;
        if (length > 1 || part[0] != '.') {
            if (size > 0)
                tidy[size++] = '/';
            memcpy(tidy + size, part, length);
            size += length;
        }
        part += length;
    }
    tidy[size] = '\0';
    if (part && !*part)
        return 0;
    return error_set(error, EINVAL,
                     "cannot stage %s: it is not below the current folder; copy or link it here",
                     path);
}

static int add_file(struct stage *stage, const char *path, struct error *error)
{
    char tidy[PATH_MAX];

    if (tidy_path(path, tidy, error) < 0)
        return -1;
    if (string_list_has(string_list_of(&stage->paths), tidy))
        return 0;
    if (stage->count == JOB_MAX_STAGED_FILES)
        return error_set(error, E2BIG, "cannot stage %s: a job takes %d files; send an archive",
                         path, JOB_MAX_STAGED_FILES);
    stage->count++;
    string_list_add(&stage->paths, tidy);
    return stage->paths.failed ? error_no_memory(error) : 0;
}

static int add_entry(struct stage *stage, const FTSENT *entry, struct error *error)
{
    switch (entry->fts_info) {
    case FTS_F:
        return add_file(stage, entry->fts_path, error);
    case FTS_D:
    case FTS_DP:
        return 0;
    default:
        return error_set(error, EINVAL, "cannot stage %s: %s", entry->fts_path,
                         entry->fts_errno ? strerror(entry->fts_errno) : "it is no regular file");
    }
}

int stage_add(struct stage *stage, const char *path, struct error *error)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, NULL);
    int status = 0;

    if (!walk)
        return error_system(error, "cannot stage %s", path);
    for (const FTSENT *entry; status == 0 && (entry = fts_read(walk));)
        status = add_entry(stage, entry, error);
    fts_close(walk);
    return status;
}

static int read_file(Pb__StagedFile *file, struct error *error)
{
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    int64_t size = descriptor < 0 || fstat(descriptor, &status) < 0
                       ? -1
                       : digest_file(descriptor, file->digest.data);

    file_close(descriptor);
    if (size < 0)
        return error_system(error, "cannot stage %s", file->path);
    file->mode = status.st_mode & 0777;
    file->size = (uint64_t)size;
    return 0;
}

int stage_describe(struct stage *stage, Pb__JobSpec *spec, struct error *error)
{
    spec->staged = stage->list;
    STRING_LIST_EACH (path, string_list_of(&stage->paths)) {
        size_t i = spec->n_staged++;

        stage->files[i] =
            (Pb__StagedFile){MESSAGE(staged_file), .path = path,
                             .digest = message_bytes(stage->digests[i], JOB_DIGEST_SIZE)};
        stage->list[i] = &stage->files[i];
        if (read_file(&stage->files[i], error) < 0)
            return -1;
    }
    return 0;
}
