/* Stands in for a job's one task, so that it seems to run here: its streams, its signals, its
 * terminal and its exit status. */
#pragma once

#include "control/client/feed.h"
#include "follow/follow.h"

/* Fills in what the task is to get of standard input. `window` is needed only for a terminal. */
void standin_describe_input(Pb__TaskIo *io, Pb__WindowSize *window, bool terminal);

/* Reports its own errors. */
struct follow_ending standin_run(struct client *client, struct feed *feed);
