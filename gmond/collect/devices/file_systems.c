/* Space and inodes of each file system. */
#include <string.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/string_list.h"
#include "base/text.h"
#include "collect/devices/devices.h"
#include "collect/mount_table.h"

enum { SIZE, FREE, USED, INODES_FREE, INODES_USED, HUNG };

static const struct figure TABLE[] = {
    [SIZE] = {"fs_size_bytes", "bytes", "File System Size", "Its size", FIGURE_WHOLE},
    [FREE] = {"fs_free_bytes", "bytes", "Space Available", "What users can still write",
              FIGURE_WHOLE},
    [USED] = {"fs_used", "%", "Space Used", "How full it is for users, as by df", FIGURE_LEVEL},
    [INODES_FREE] = {"fs_inodes_free", "inodes", "Inodes Available", "Files that can still be made",
                     FIGURE_WHOLE},
    [INODES_USED] = {"fs_inodes_used", "%", "Inodes Used", "Share of its inodes in use",
                     FIGURE_LEVEL},
    [HUNG] = {"fs_hung", "", "File System Hung", "1 while it does not answer", FIGURE_SILENCE},
};

static void read_space(const void *path, double *values)
{
    struct statvfs space;

    values[HUNG] = 0;
    if (statvfs(path, &space) < 0 || space.f_blocks == 0)
        return;

    double used = (double)space.f_blocks - (double)space.f_bfree;
    values[SIZE] = (double)space.f_blocks * (double)space.f_frsize;
    values[FREE] = (double)space.f_bavail * (double)space.f_frsize;
    values[USED] = 100 * used / (used + (double)space.f_bavail);

    /* btrfs and others have no fixed number of them. */
    if (space.f_files > 0) {
        values[INODES_FREE] = (double)space.f_ffree;
        values[INODES_USED] = 100 - 100 * (double)space.f_ffree / (double)space.f_files;
    }
}

/* Not a network's: each node would ask its server, and each would raise the same alert. */
static bool is_usual(const struct devices *devices UNUSED, const char *point, const void *hint)
{
    const struct mount *mount = hint;

    return (mount_is_local(mount) && !mount_point_is_transient(point)) ||
           (mount_is_of_type(mount, "tmpfs") && comma_list_has("/,/tmp", point));
}

static void list(struct devices *devices)
{
    struct pack asked = {0}; /* a string list of identities */
    char path[PATH_MAX];

    if (!devices->file.name)
        devices->file = MOUNT_TABLE(devices->roots->proc);
    devices->file.is_optional = true;

    char *mounts = mount_table_read(&devices->file), *lines = mounts;
    for (struct mount mount; mounts_next(&lines, &mount);) {
        const char *identity = mount_identity(&mount);

        /* The first two lie under the real thing, and asking autofs would mount that. */
        if (comma_list_has("autofs,rootfs", mount.type) ||
            string_list_has(string_list_of(&asked), identity) ||
            file_path(path, NULL, "%s%s", devices->roots->mounts, mount.point) < 0)
            continue;

        struct device *device = devices_see(devices, mount.point, &mount);
        if (device) {
            string_list_add(&asked, identity);
            device_probe(devices, device, identity, read_space, path, strlen(path) + 1);
        }
    }
    pack_release(&asked);
    free(mounts);
}

const struct device_kind FILE_SYSTEMS = {"fs_devices",     "disk",       {"mount"},
                                         FIGURES(TABLE),   .list = list, .is_usual = is_usual,
                                         .is_probed = true};
