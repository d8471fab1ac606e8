/* Keeps a second gmetad out of a folder. */
#pragma once

#include "base/error.h"

/* Locks the folder itself, which works on a full or read-only disk too, for as long as the returned
 * descriptor is open. Fails with EBUSY if it is taken, and with EACCES if it is not ours to write.
 */
int lock_folder(const char *path, struct error *error);
