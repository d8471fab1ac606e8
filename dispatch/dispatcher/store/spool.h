/* A job's one file on the head: its staged files, then its tasks' output. A job that prints nothing
 * has none. No call here touches the disk: writes join the store's batch, and reads come from there
 * or from a thread. */
#pragma once

#include <sys/types.h>

#include "dispatcher/store/store.h"

/* Whether the job may have `size` more bytes. If not, fails with ENOSPC, or with EFBIG for its
 * user's cap. A job never takes more than it leaves above the floor, nor a user three times that,
 * so whoever fills the disk is stopped while there is still room for the others. */
int spool_admit(const struct store *store, const struct user *user, uint64_t of_job, uint64_t size);

void spool_write(struct store *store, uint64_t job, uint64_t place, const void *bytes, size_t size);

/* Whether so much waits to be written that senders should pause until store_after_commit. */
bool spool_is_congested(const struct store *store);

/* For a job that never came to be. */
void spool_remove(struct store *store, uint64_t job);

/* Reads ahead, so that many small pieces cost one trip to a thread. */
struct spool_reader;

struct spool_reader *spool_reader_create(struct store *store, uint64_t job,
                                         void (*ready)(void *context), void *context);
void spool_reader_destroy(struct spool_reader *reader);

/* Points `bytes` at up to `size` bytes from `place`, until the loop runs again, and returns how
 * many. Returns 0 if `ready` will say when to ask again, or -1 with errno. */
ssize_t spool_read(struct spool_reader *reader, uint64_t place, size_t size, const uint8_t **bytes);

/* Call it before reading what may have been written since the last read. */
void spool_reader_forget(struct spool_reader *reader);
