/* The floor of free space. What grows without bound (output, RRDs, history) stops above it, so that
 * the journals on the same disk can always be written. */
#pragma once

#include <stdint.h>

/* The bytes that may still be written on the file system of `path` before only the floor is left:
 * a twentieth of its size, and at most 1 GiB. Negative below the floor. Blocks. */
int disk_room(const char *path, int64_t *room);
