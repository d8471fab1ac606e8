#include "dispatcher/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"

int spool_path(const struct spool *spool, char path[PATH_MAX], struct error *error)
{
    return file_path(path, error, "%s/" SPOOL_FOLDER "/%" PRIu64, spool->folder, spool->job);
}

static int open_file(struct spool *spool, int flags)
{
    char path[PATH_MAX];

    if (spool->file < 0 && spool_path(spool, path, NULL) == 0) {
        spool->file = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
        spool->created |= spool->file >= 0 && flags & O_CREAT;
    }
    return spool->file;
}

int spool_reserve(struct spool *spool, uint64_t size, uint64_t quota, uint64_t *offset)
{
    if (size > 0 && spool->size + size > quota) {
        errno = EDQUOT;
        return -1;
    }
    *offset = spool->size;
    spool->size += size;
    return 0;
}

int spool_write(struct spool *spool, uint64_t offset, const void *bytes, size_t size)
{
    if (open_file(spool, O_CREAT) < 0)
        return -1;
    spool->dirty = true;
    return file_write_at(spool->file, bytes, size, offset);
}

int spool_read(struct spool *spool, uint64_t offset, uint32_t size, void *bytes)
{
    if (open_file(spool, 0) < 0)
        return -1;

    ssize_t got = pread(spool->file, bytes, size, (off_t)offset);
    if (got >= 0 && got < (ssize_t)size)
        errno = ENODATA;
    return got == (ssize_t)size ? 0 : -1;
}

void spool_close(struct spool *spool)
{
    file_close(spool->file);
    spool->file = -1;
}
