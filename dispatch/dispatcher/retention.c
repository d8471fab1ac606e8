#include "dispatcher/retention.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "dispatcher/events.h"
#include "dispatcher/store.h"

enum {
    MOST_ENDED_JOBS = 10000,
    MOST_COLLECTED_JOBS = 1000,
    MOST_COLLECTED_TASKS = 5 * 1000 * 1000,
    MOST_COLLECTED_BYTES = 1 << 30,
};

static void remove_file(void *path)
{
    unlink(path);
}

static void free_path(void *path, bool ran UNUSED)
{
    free(path);
}

/* What is left behind here goes at the next start. */
static void remove_spool(struct dispatcher *dispatcher, uint64_t job, uint64_t second UNUSED)
{
    struct spool spool = {.folder = dispatcher->settings->folder, .job = job};
    char *path = malloc(PATH_MAX);

    if (!path || spool_path(&spool, path, NULL) < 0 ||
        offload_submit(dispatcher->offload, remove_file, free_path, path) < 0)
        free(path);
}

static void forget(struct job *job)
{
    struct store *store = job->dispatcher->store;

    event_forgotten(job);
    store_forget(store, job);
    store_after_commit(store, remove_spool, job->id, 0);
    job_destroy(job);
}

void retention_tick(struct dispatcher *dispatcher)
{
    struct job *oldest = dispatcher->jobs.ended;
    double too_old = clock_wall() - dispatcher->settings->keep_seconds;
    uint64_t jobs = 0, collected = 0, tasks = 0, bytes = 0;

    for (struct job *job = oldest ? oldest->prev : NULL, *earlier; job; job = earlier) {
        earlier = job == oldest ? NULL : job->prev;
        jobs++;
        if (job->collected) {
            collected++;
            tasks += job->tasks.count;
            bytes += job->spool.size;
        }

        bool crowded = collected > MOST_COLLECTED_JOBS || tasks > MOST_COLLECTED_TASKS ||
                       bytes > MOST_COLLECTED_BYTES;
        if (!job->sessions &&
            (job->ended < too_old || jobs > MOST_ENDED_JOBS || (job->collected && crowded))) {
            jobs--;
            forget(job);
        }
    }
}
