/* A job's one file on the head: its staged files, then its tasks' output. The file is made at the
 * first write, so a job that prints nothing has none. Calls touch the page cache, and never sync.
 */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "base/pack.h"

#define SPOOL_FOLDER "spool"

struct spool {
    const char *folder; /* the state folder */
    uint64_t job;
    uint64_t size;
    int file;     /* -1 while it is closed */
    bool dirty;   /* written since the store last took it for a sync */
    bool created; /* likewise */
};

int spool_path(const struct spool *spool, char path[PATH_MAX], struct error *error);

/* Sets aside `size` bytes at the end. Fails with EDQUOT if the file would grow past `quota`. */
int spool_reserve(struct spool *spool, uint64_t size, uint64_t quota, uint64_t *offset);

int spool_write(struct spool *spool, uint64_t offset, const void *bytes, size_t size);

/* Packs them as pack_bytes does. After a failure `out` is not fit to send. */
int spool_read(struct spool *spool, uint64_t offset, uint32_t size, void *bytes);

/* It opens again when needed. */
void spool_close(struct spool *spool);
