/* Whole files. These calls block: on an event loop use them at start-up or on /proc alone. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/pack.h"

/* Formats a path, and fails with ENAMETOOLONG where it would be cut short. */
int file_path(char path[PATH_MAX], struct error *error, const char *format, ...) PRINTF_LIKE(3);

/* Replaces `content` with the file, followed by a NUL that `size` does not count. A file over
 * `limit` bytes fails with EFBIG. */
int file_read(const char *path, size_t limit, struct pack *content, struct error *error);

/* After a crash the path holds the old content or the new, never a part. */
int file_replace(const char *path, const void *bytes, size_t size, mode_t mode,
                 struct error *error);

/* Replaces the file with a copy, so that whoever still has the old one open or locked can no longer
 * affect it. A missing file is not an error. */
int file_renew(const char *path, struct error *error);

/* write(2) and pwrite(2), until all is written. */
int file_write_all(int descriptor, const void *bytes, size_t size);
int file_write_at(int descriptor, const void *bytes, size_t size, uint64_t offset);

/* close(2) that accepts -1 and keeps errno. */
void file_close(int descriptor);
