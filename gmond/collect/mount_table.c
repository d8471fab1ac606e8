#include "collect/mount_table.h"

#include <poll.h>
#include <string.h>

#include "base/text.h"

/* Listing the mounts costs the kernel more than all our other files together, and it tells when
 * they have changed. */
char *mount_table_read(struct kernel_file *table)
{
    bool unchanged = table->opened && poll(&(struct pollfd){table->descriptor, POLLPRI}, 1, 0) == 0;
    const char *text = unchanged ? (char *)table->content.data : kernel_file_read(table);

    return text ? strdup(text) : NULL;
}

bool mount_is_of_type(const struct mount *mount, const char *type)
{
    return strcmp(mount->type, type) == 0;
}

bool mount_is_local(const struct mount *mount)
{
    if (comma_list_has(mount->super_options, "ro") || mount->read_only)
        return false;
    if (mount_is_of_type(mount, "zfs"))
        return true;
    if (mount_is_of_type(mount, "overlay"))
        return strcmp(mount->point, "/") == 0;
    return starts_with(mount->source, "/dev/") &&
           !comma_list_has("gfs,gfs2,ocfs2,gpfs,tmpfs,devtmpfs", mount->type) &&
           !starts_with(mount->type, "fuse.");
}

const char *mount_identity(const struct mount *mount)
{
    /* Each subvolume of btrfs has a device number of its own. */
    return mount_is_of_type(mount, "btrfs") ? mount->source : mount->device;
}

bool mount_point_is_transient(const char *point)
{
    static const char *const folders[] = {"/dev/",
                                          "/etc/",
                                          "/run/",
                                          "/snap/",
                                          "/var/snap/",
                                          "/var/lib/containerd/",
                                          "/var/lib/containers/",
                                          "/var/lib/docker/",
                                          "/var/lib/kubelet/"};

    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (starts_with(point, folders[i]))
            return true;
    return false;
}
