/* Files that only root can open. gmond opens them before it gives up root, and keeps them over its
 * reloads. */
#pragma once

#include "base/array.h"

/* Start it zeroed. */
typedef ARRAY(struct kept_file *) kept_files;

/* Returns a descriptor for reading, which stays theirs; or -1. */
int kept_files_open(kept_files *files, const char *path);
void kept_files_release(kept_files *files);
