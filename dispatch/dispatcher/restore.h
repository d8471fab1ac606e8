/* Rebuilds jobs and nodes from the journal.
 *
 * A crash may have kept some events of the last batch and lost others, and a compaction may have
 * left events twice. An event that does not fit what came before is passed over: nobody was told
 * that it was safe, so the client or the worker still has what it said. */
#pragma once

#include "dispatcher/dispatcher.h"

/* Blocks. */
int restore(struct dispatcher *dispatcher, struct error *error);

/* Lets the restored jobs go on, once their workers are back or have had their time. */
void restore_check_workers(struct dispatcher *dispatcher);
