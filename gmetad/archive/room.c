#include "archive/room.h"

#include <errno.h>
#include <libgen.h>

#include "base/disk.h"
#include "base/file.h"

int room_check(const char *path, int64_t bytes, struct error *error)
{
    char copy[PATH_MAX], *existing = copy;
    int64_t room;

    if (file_path(copy, error, "%s", path) < 0)
        return -1;
    /* Any other fault shows, with its own cause, in the write that follows. */
    while (disk_room(existing, &room) < 0) {
        if (errno != ENOENT || !existing[1])
            return 0;
        existing = dirname(existing);
    }
    if (room >= bytes)
        return 0;
    return error_set(error, ENOSPC, "No space left above the disk's floor of free space");
}
