/* This host's mounts. */
#pragma once

#include "base/cgroup/mounts.h"
#include "collect/kernel_file.h"

#define MOUNT_TABLE(proc) \
    ((struct kernel_file){.folder = (proc), .name = "self/mountinfo", .has_long_lines = true})

/* Returns a copy for mounts_next, to be freed; or NULL. */
char *mount_table_read(struct kernel_file *table);

bool mount_is_of_type(const struct mount *mount, const char *type);

/* Whether it is writable space on this host's own disks. */
bool mount_is_local(const struct mount *mount);

/* The same for every mount of one file system. */
const char *mount_identity(const struct mount *mount);

/* Whether it lies where containers and sessions mount things by the hundred. */
bool mount_point_is_transient(const char *point);
