#include "worker/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/file.h"
#include "base/folder.h"
#include "control/digest.h"
#include "worker/spawn.h"

struct staging {
    const Pb__JobSpec *spec;
    const char *folder;
    uint32_t index; /* of the file being written */
    uint64_t left;  /* of its bytes */
    uint64_t all_left;
    int file;
};

static bool has_digest(int file, const uint8_t *wanted)
{
    uint8_t digest[DIGEST_SIZE];

    return digest_file(file, digest) >= 0 && memcmp(digest, wanted, sizeof digest) == 0;
}

static bool is_as_staged(int file, const Pb__StagedFile *wanted)
{
    struct stat status;

    if (fstat(file, &status) < 0)
        return false;
    if (S_ISDIR(wanted->mode))
        return S_ISDIR(status.st_mode);
    return S_ISREG(status.st_mode) && (uint64_t)status.st_size == wanted->size &&
           !(wanted->mode & S_IXUSR & ~status.st_mode) && has_digest(file, wanted->digest.data);
}

bool staging_is_in_place(const Pb__JobSpec *spec, int folder)
{
    bool same = true;

    for (uint32_t i = 0; same && i < spec->n_staged; i++) {
        const Pb__StagedFile *wanted = spec->staged[i];
        int file = spawn_keep_from_children(
            openat(folder, wanted->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));

        same = file >= 0 && is_as_staged(file, wanted);
        file_close(file);
    }
    return same;
}

static int open_file(struct staging *staging, struct error *error)
{
    const Pb__StagedFile *wanted = staging->spec->staged[staging->index];
    char path[PATH_MAX];

    if (file_path(path, error, "%s/%s", staging->folder, wanted->path) < 0)
        return -1;
    staging->left = wanted->size;
    if (S_ISDIR(wanted->mode))
        return folder_create(path, 0700, error);
    if (folder_create_above(path, 0700, error) < 0)
        return -1;
    staging->file = spawn_keep_from_children(
        open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, wanted->mode & 0777));
    return staging->file < 0 ? error_system(error, "cannot stage %s", path) : 0;
}

/* Moves on to the first file that still lacks bytes. */
static int open_unfinished(struct staging *staging, struct error *error)
{
    while (!staging_is_complete(staging)) {
        if (staging->file < 0 && open_file(staging, error) < 0)
            return -1;
        if (staging->left > 0)
            break;
        file_close(staging->file);
        staging->file = -1;
        staging->index++;
    }
    return 0;
}

/* Before each write, since others fill the same disk. */
static int check_room(const struct staging *staging, struct error *error)
{
    int64_t room;

    if (staging->all_left == 0 || disk_room(staging->folder, &room) < 0 ||
        (int64_t)staging->all_left <= room)
        return 0;
    return error_set(error, ENOSPC, "it has no room for the staged files in %s", staging->folder);
}

struct staging *staging_create(const Pb__JobSpec *spec, const char *folder, struct error *error)
{
    struct staging *staging = malloc(sizeof *staging);

    if (!staging) {
        error_no_memory(error);
        return NULL;
    }
    *staging = (struct staging){
        .spec = spec, .folder = folder, .all_left = job_spec_staged_size(spec), .file = -1};
    if (open_unfinished(staging, error) < 0 || check_room(staging, error) < 0) {
        staging_destroy(staging);
        return NULL;
    }
    return staging;
}

void staging_destroy(struct staging *staging)
{
    if (staging)
        file_close(staging->file);
    free(staging);
}

int staging_write(struct staging *staging, const uint8_t *bytes, size_t size, struct error *error)
{
    if (check_room(staging, error) < 0)
        return -1;
    while (size > 0 && !staging_is_complete(staging)) {
        size_t part = size < staging->left ? size : (size_t)staging->left;

        if (file_write_all(staging->file, bytes, part) < 0)
            return error_system(error, "cannot stage %s in %s",
                                staging->spec->staged[staging->index]->path, staging->folder);
        bytes += part;
        size -= part;
        staging->left -= part;
        staging->all_left -= part;
        if (open_unfinished(staging, error) < 0)
            return -1;
    }
    return 0;
}

bool staging_is_complete(const struct staging *staging)
{
    return staging->index == staging->spec->n_staged;
}
