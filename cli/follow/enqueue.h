/* Putting a job in the queue, to leave it there. */
#pragma once

#include "follow/follow.h"
#include "request/options.h"

/* Adds tasks while the client wants some, and closes its input after the last. */
typedef int task_feeder(void *source, struct client *client, struct error *error);

/* Once the job is stored, prints `announcement` and the job's number, unless `announcement` is
 * NULL. Prints any error. If the job's tasks may need files copied, a process stays behind for
 * that. */
struct follow_ending enqueue(struct ask *ask, struct job_request *request, task_feeder *feed,
                             void *source, const char *announcement, uint64_t *job);

/* For a gang, whose tasks are numbered from `first`. Only that one has arguments. */
struct ranks_feed {
    uint32_t count;
    struct input_task first;
};

task_feeder enqueue_feed_ranks;
