/* Keeps across a restart what gmetad could not learn again: which hosts there are, the metrics of
 * those that are down, metrics that have stopped or come seldom, and the alerts that fire.
 *
 * The file is written when one of those changes, and otherwise once an hour. */
#pragma once

#include "alerts/alerts.h"

struct memory;

/* Reads the file in `folder`; one that is damaged is only logged. Call it after the grid has its
 * heard clusters, and before the loop runs. */
struct memory *memory_create(struct grid *grid, struct alerts *alerts, const char *folder);

/* Call it before grid_destroy. It writes the file, and waits a moment for that. */
void memory_destroy(struct memory *memory);

/* Drops the hosts of that name that have yet to return, in any cluster if that is empty. Returns
 * how many there were. This and the next two accept NULL. */
size_t memory_forget(struct memory *memory, const char *name, const char *cluster);

void memory_note_change(struct memory *memory);
void memory_note_value(struct memory *memory, const struct series *series);
