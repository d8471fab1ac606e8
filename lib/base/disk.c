#include "base/disk.h"

#include <sys/statvfs.h>

enum { HIGHEST_FLOOR = 1 << 30, FLOOR_DIVISOR = 20 };

int disk_room(const char *path, int64_t *room)
{
    struct statvfs disk;

    if (statvfs(path, &disk) < 0)
        return -1;

    /* Such as a tmpfs without a size. */
    if (disk.f_blocks == 0) {
        *room = INT64_MAX / 2;
        return 0;
    }
    int64_t floor = (int64_t)disk.f_blocks * (int64_t)disk.f_frsize / FLOOR_DIVISOR;
    *room = (int64_t)disk.f_bavail * (int64_t)disk.f_frsize -
            (floor < HIGHEST_FLOOR ? floor : HIGHEST_FLOOR);
    return 0;
}
