#include "worker/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_IN_MEMORY = 64 << 10 };

static int move_to_file(struct capture *capture, const char *folder)
{
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/output-XXXXXX", folder) < 0)
        return -1;

    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0 || unlink(path) < 0 ||
        file_write_at(file, capture->memory.data, capture->size, 0) < 0) {
        file_close(file);
        return -1;
    }
    capture->file = file;
    pack_release(&capture->memory);
    return 0;
}

int capture_append(struct capture *capture, const void *bytes, size_t size, const char *folder)
{
    if (capture->file < 0 && capture->size + size > MOST_IN_MEMORY &&
        move_to_file(capture, folder) < 0)
        return -1;
    if (capture->file >= 0) {
        if (file_write_at(capture->file, bytes, size, capture->size) < 0)
            return -1;
    } else {
        pack_raw(&capture->memory, bytes, size);
        if (capture->memory.failed)
            return error_no_memory(NULL);
    }
    capture->size += size;
    return 0;
}

const void *capture_read(const struct capture *capture, uint64_t offset, size_t size, void *buffer)
{
    if (capture->file < 0)
        return capture->memory.data + offset;
    return pread(capture->file, buffer, size, (off_t)offset) == (ssize_t)size ? buffer : NULL;
}

void capture_release(struct capture *capture)
{
    pack_release(&capture->memory);
    file_close(capture->file);
    *capture = CAPTURE_EMPTY;
}
