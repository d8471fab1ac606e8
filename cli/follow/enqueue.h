/* Putting a job in the queue, to leave it there. */
#pragma once

#include "follow/follow.h"

/* Adds tasks while the client wants some, and closes its input after the last. */
typedef int task_feeder(void *source, struct client *client, struct error *error);

/* Prints the job's number once it is safe, or else the error. With `waits` it then goes on as
 * `vagus wait` does. */
struct follow_ending enqueue(struct ask *ask, const Pb__JobSpec *spec, task_feeder *feed,
                             void *source, bool waits);
