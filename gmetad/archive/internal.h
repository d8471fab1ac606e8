/* What the files of the archive share. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "archive/archive.h"
#include "archive/budget.h"
#include "archive/header.h"

enum { ARCHIVE_MUTEXES = 64, ARCHIVE_MOST_DEVICES = 64 };

/* The RRD heartbeat, in steps: after this long without an update, the value is unknown. As in
 * Ganglia. */
enum { HEARTBEAT_STEPS = 8 };

/* New files that have yet to take their names. */
struct drafts {
    struct pack paths; /* a string list: each draft, then the name that it is to take */
    size_t count;
    char folder[PATH_MAX]; /* of the last; or empty */

    /* The last file that librrd created, kept as a model to copy, and the settings that it was made
     * with. */
    struct pack model;
    enum series_kind kind;
    uint32_t step;
    time_t start;
};

struct archive {
    const struct archive_settings *settings;
    int lock;
    /* librrd's file locks keep out other processes, but not other threads. */
    pthread_mutex_t mutexes[ARCHIVE_MUTEXES];
    struct budget budget;

    /* The rest belongs to the writing thread. */
    char unsettled_folder[PATH_MAX]; /* has a name that is not yet durable; or empty */
    struct drafts drafts;
    off_t new_file_bytes; /* of the last that was drafted */
    struct {
        dev_t number;
        int descriptor;
    } devices[ARCHIVE_MOST_DEVICES]; /* file systems with updates that are not yet durable */
    size_t device_count;
};

/* Locks a file against our other threads, gives its whole path, and returns the mutex to unlock. */
pthread_mutex_t *archive_claim(struct archive *archive, const char *name, char path[PATH_MAX],
                               struct error *error);

/* After a failed call of librrd: whether another program had the file, and we have waited long
 * enough to try again. */
bool archive_wait_for_lock(unsigned *attempts);

/* Turns librrd's last error into ours. */
int archive_fail(struct error *error, const char *action, const char *path);

/* Returns 0, -1 or ARCHIVE_REFUSED. */
int archive_draft_file(struct archive *archive, const char *path, const struct samples *samples,
                       struct error *error);

/* Fills `out` with the arguments of rrd_update, each with its NUL. A file that takes whole totals
 * only is changed to take fractions once it is given one. */
void archive_format_updates(struct header *header, const struct samples *samples, struct pack *out);

/* The addresses of the strings in `texts`, for the caller to free, and their number. */
const char **archive_list_arguments(const struct pack *texts, int *count);
