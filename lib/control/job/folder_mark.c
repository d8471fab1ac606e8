#include "control/job/folder_mark.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"

/* The kernel's headers have these only from 5.17 on. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xFF534D42
#define SMB2_SUPER_MAGIC 0xFE534D42
#endif

/* A mark holds part of the inode number, and in its low bits part of the creation time, which
 * distinguishes the root folders of two disks. NFS may not know that time; those bits are then
 * 0. */
enum { BIRTH_BITS = 24, BIRTH_MASK = (1 << BIRTH_BITS) - 1 };

struct marks {
    uint64_t own, parent; /* the second is 0 at the top of a mount */
};

static bool makes_up_inodes(int folder)
{
    struct statfs system;

    if (fstatfs(folder, &system) < 0)
        return true;

    uint32_t type = (uint32_t)system.f_type;
    return type == FUSE_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC ||
           type == V9FS_MAGIC;
}

static uint64_t read_mark(int folder, const char *name, struct statx *status)
{
    if (statx(folder, name, AT_EMPTY_PATH, STATX_INO | STATX_BTIME, status) < 0)
        return 0;

    uint64_t born = (uint64_t)status->stx_btime.tv_sec * 1000000000 + status->stx_btime.tv_nsec;
    return status->stx_ino << BIRTH_BITS |
           (status->stx_mask & STATX_BTIME && born > 0 ? born % BIRTH_MASK + 1 : 0);
}

static struct marks read_marks(int folder)
{
    struct marks marks = {0};
    struct statx status;

    if (!makes_up_inodes(folder))
        marks.own = read_mark(folder, "", &status);
    if (marks.own && !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        marks.parent = read_mark(folder, "..", &status);
    return marks;
}

void folder_mark_take(Pb__JobSpec *spec)
{
    int folder = open(spec->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct marks marks = read_marks(folder);

    spec->folder_mark = marks.own;
    spec->parent_mark = marks.parent;
    file_close(folder);
}

static bool are_alike(uint64_t a, uint64_t b)
{
    bool both_born = a & BIRTH_MASK && b & BIRTH_MASK;

    return a && b && (both_born ? a == b : a >> BIRTH_BITS == b >> BIRTH_BITS);
}

bool folder_mark_matches(const Pb__JobSpec *spec, int folder)
{
    struct marks marks = spec->folder_mark ? read_marks(folder) : (struct marks){0};

    return marks.own == 0 || are_alike(marks.own, spec->folder_mark) ||
           are_alike(marks.parent, spec->parent_mark);
}
