/* The inside of the archive: archive.c writes, and recall.c reads. */
#pragma once

#include <pthread.h>

#include "base/trusted_clock.h"
#include "dispatcher/store/archive.h"
#include "dispatcher/store/internal.h"

enum { ARCHIVE_READERS = 4 };

struct moving_job {
    struct job *job; /* held */
    bool collected;
    int64_t most_collected; /* bytes, for its user */
    uint64_t first_read;    /* once it is written: the first read that is sure to see it */
};

struct discard {
    uint64_t job;
    int64_t *bytes;
    archive_done *done;
    void *context;
    unsigned rounds_left; /* for the job to leave the state */
    struct discard *next;
};

/* One trip to the writing thread. */
struct round {
    ARRAY(struct moving_job) jobs;
    struct discard *discards;
    double trusted_time, wall_time;

    bool failed, has_more, knows_room, has_removed_output;
    struct error error;
    int64_t room;
    user_outputs outputs;
};

struct archive {
    struct store *store;
    char path[PATH_MAX];
    bool exists;
    bool stopping;

    struct offload *writer;
    struct event *timer;
    struct sql sql;     /* the writer's */
    double noted_time;  /* likewise */
    struct round round; /* likewise, while it is under way */
    bool in_round;
    struct trusted_clock clock;
    ARRAY(struct moving_job) written; /* and still in the state */
    struct discard *discards;
    struct complaint complaint;

    struct offload *readers;
    pthread_mutex_t idle_mutex; /* for the readers' connections that are not in use */
    struct sql *idle[ARCHIVE_READERS];
    size_t idle_count;
    struct read *reads; /* under way, the oldest first */
    uint64_t next_read;
    struct recalled *recalled; /* by id */
    struct job *lingering;     /* held: the latest large one, in case it is asked about again */
    double lingers_until;
};

/* recall.c */
uint64_t archive_oldest_read(const struct archive *archive);
void archive_drop_lingering(struct archive *archive);
void archive_close_readers(struct archive *archive);
