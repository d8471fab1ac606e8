/* Taking a state folder from a head that did not end in good order. That one is dead by now, but on
 * shared storage its last writes may arrive later, and its locks may stand for minutes. Both are
 * tied to the files that it had open, so those are replaced. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Before anything is read. */
int takeover_seal(const char *folder, struct error *error);

/* After the replay: the spools of jobs that the journal never got, whose numbers will be used. */
void takeover_drop_spools_after(const char *folder, uint64_t last_job);
