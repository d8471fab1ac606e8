/* Tells whether a path on a node is the job's own folder, or another with that name, as where a
 * mount is missing. A folder has the same inode number on an NFS server and all its clients, and so
 * on the cluster file systems. A folder that was removed and made again is recognised by its
 * parent's mark. */
#pragma once

#include "control/job/spec.h"

/* Marks `spec->folder`. Where inode numbers say nothing, as on FUSE, the marks stay 0. */
void folder_mark_take(Pb__JobSpec *spec);

/* Whether the open folder is the one that was marked, as far as can be told. */
bool folder_mark_matches(const Pb__JobSpec *spec, int folder);
