#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"

int file_path(char path[PATH_MAX], struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return error_set(error, ENAMETOOLONG, "the path %.200s... is too long", path);
    return 0;
}

static int read_to_end(int descriptor, size_t limit, struct pack *content)
{
    for (;;) {
        size_t room = content->size < 4096 ? 4096 : content->size;
        uint8_t *place = pack_extend(content, room);
        if (!place) {
            errno = ENOMEM;
            return -1;
        }

        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, place, room));
        content->size -= room - (got > 0 ? (size_t)got : 0);
        if (got <= 0) {
            *place = '\0';
            return (int)got;
        }
        if (content->size > limit) {
            errno = EFBIG;
            return -1;
        }
    }
}

int file_read(const char *path, size_t limit, struct pack *content, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    pack_reset(content);
    int result = descriptor < 0 ? -1 : read_to_end(descriptor, limit, content);
    file_close(descriptor);
    if (result < 0 && errno == EFBIG)
        return error_set(error, EFBIG, "%s is over the limit of %zu bytes", path, limit);
    return result < 0 ? error_system(error, "cannot read %s", path) : 0;
}

int file_replace(const char *path, const void *bytes, size_t size, mode_t mode, struct error *error)
{
    char draft[PATH_MAX];

    if (file_path(draft, error, "%s.XXXXXX", path) < 0)
        return -1;

    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return error_system(error, "cannot write %s", path);
    if (fchmod(descriptor, mode) < 0 || file_write_all(descriptor, bytes, size) < 0 ||
        fsync(descriptor) < 0 || rename(draft, path) < 0) {
        int cause = errno;

        close(descriptor);
        unlink(draft);
        errno = cause;
        return error_system(error, "cannot write %s", path);
    }
    close(descriptor);
    return folder_sync(dirname(draft), error);
}

int file_write_all(int descriptor, const void *bytes, size_t size)
{
    for (const char *next = bytes; size > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, next, size));

        if (written < 0)
            return -1;
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

int file_write_at(int descriptor, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));

        if (written < 0)
            return -1;
        done += (size_t)written;
    }
    return 0;
}

void file_close(int descriptor)
{
    int saved_errno = errno;

    if (descriptor >= 0)
        close(descriptor);
    errno = saved_errno;
}

static int copy_and_sync(int from, int to)
{
    struct stat status;
    ssize_t copied;

    while ((copied = copy_file_range(from, NULL, to, NULL, INT_MAX, 0)) > 0)
        ;
    if (copied < 0 || fstat(from, &status) < 0 ||
        (geteuid() == 0 && fchown(to, status.st_uid, status.st_gid) < 0))
        return -1;
    return fsync(to);
}

int file_renew(const char *path, struct error *error)
{
    char fresh[PATH_MAX];

    if (file_path(fresh, error, "%s.renewed", path) < 0)
        return -1;

    int from = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (from < 0)
        return errno == ENOENT ? 0 : error_system(error, "cannot read %s", path);
    unlink(fresh);

    int to = open(fresh, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool renewed = to >= 0 && copy_and_sync(from, to) == 0 && rename(fresh, path) == 0;
    if (!renewed) {
        error_system(error, "cannot make a copy of %s", path);
        unlink(fresh);
    }
    file_close(from);
    file_close(to);
    return renewed ? 0 : -1;
}
