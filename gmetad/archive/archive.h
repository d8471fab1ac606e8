/* The RRD files, through librrd. Every call blocks. One thread may write while others read. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "archive/sample.h"
#include "base/error.h"
#include "base/pack.h"

enum {
    ARCHIVE_MOST_RRAS = 50,      /* in the settings; one that forecasts makes four more */
    ARCHIVE_MOST_ROWS = 1 << 20, /* in one read */
    ARCHIVE_REFUSED = -2,
};

struct archive;

/* Settings for new files. Existing files keep their own. */
struct archive_settings {
    const char *root; /* absolute */
    const char *const *rras;
    size_t rra_count;
    bool keep_maxima; /* a MAX beside every AVERAGE that consolidates */
    bool start_small; /* see young.h */
    mode_t umask;
};

/* Makes the root if it is missing, and locks it. `settings` must outlive the archive. */
struct archive *archive_open(const struct archive_settings *settings, struct error *error);
void archive_close(struct archive *archive);

/* Limits on new files; 0 for none. The budget is `bytes` and a `share` of the disk, for all files.
 */
struct archive_budget {
    uint64_t bytes;
    double share;
    uint64_t least_free;
};

/* These two do not block, and any thread may call them. */
void archive_set_budget(struct archive *archive, const struct archive_budget *budget);
double archive_size(const struct archive *archive); /* NaN until the budget has needed it */

/* Checks a definition such as RRA:AVERAGE:0.5:1:5856, without touching a file. */
int archive_check_rra(const char *rra, struct error *error);

/* A file's state before some updates. After a crash, restoring it and writing those samples again
 * repairs the file. */
struct archive_position {
    struct pack bytes;
    uint32_t through; /* the time of the last sample that may have been written since */
};

/* Optional: starts reading a file ahead of time. Call it for many files before preparing the first.
 * A large archive is not in the page cache, and this lets the disk queue the reads. If the file is
 * missing, it writes a draft of it and returns true. */
bool archive_expect(struct archive *archive, const struct samples *samples);

/* Gives the drafts their final names. If that fails for one, archive_prepare tries again and
 * reports the cause. */
int archive_publish_drafts(struct archive *archive, struct error *error);

/* Moves all of a file's data in time, by whole steps. */
int archive_shift(struct archive *archive, const char *name, int64_t seconds, struct error *error);

/* Prepares a file for an update. A missing file is created if it fits above the disk's floor, and
 * the result is then 1. If the budget forbids that, it returns ARCHIVE_REFUSED with the cause.
 * Restores the position `rewind` unless that is empty, and appends the file's position to
 * `position`. Call archive_settle before relying on a new file. */
int archive_prepare(struct archive *archive, const struct samples *samples,
                    const struct archive_position *rewind, struct pack *position,
                    struct error *error);

/* Makes the names of new files durable. */
int archive_settle(struct archive *archive, struct error *error);

/* Writes the samples that are later than the file's last update, whose time goes to `file_time`.
 * Returns ARCHIVE_REFUSED if a young file would have to grow past the budget. */
int archive_update(struct archive *archive, const struct samples *samples, int64_t *file_time,
                   struct error *error);

/* Makes all updates so far durable. */
int archive_sync(struct archive *archive, struct error *error);

/* The last update of the grid's summaries, which are always dated by our own clock; 0 if there are
 * none. */
int64_t archive_last_update(const struct archive *archive);

/* Bytes that are left for us on the root's file system, or NaN. */
double archive_free_space(const struct archive *archive);

struct archive_query {
    const char *path;
    int64_t start;
    int64_t end;
    unsigned points; /* read the coarsest RRA that gives this many, else the finest */
    bool maxima;     /* where the file keeps them */
};

/* Row i covers the `step` seconds that end at start + (i + 1) * step. */
struct archive_rows {
    int64_t start;
    int64_t step;
    size_t count;
    double *values;
    double *hosts; /* NULL unless the file is a summary */
    int64_t last_update;
    double last_reading;
};

/* Fails with ENOENT for a series without a file. */
int archive_fetch(struct archive *archive, const struct archive_query *query,
                  struct archive_rows *rows, struct error *error);

/* Makes `count` unknown rows. */
int archive_rows_allocate(struct archive_rows *rows, size_t count, bool with_hosts);
void archive_rows_release(struct archive_rows *rows);
