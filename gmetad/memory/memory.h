/* Keeps across a restart what gmetad could not learn again: which hosts there are, the metrics of
 * those that are down, metrics that have stopped or come seldom, the alerts that fire, and the
 * messages about them that have yet to arrive.
 *
 * The last two have a file of their own, which is small enough to write before each message. The
 * roster is written when something in it changes, and otherwise once an hour. */
#pragma once

#include "alerts/alerts.h"

struct memory;

/* Reads the files in `folder`; one that is damaged is only logged. Call it after the grid has its
 * heard clusters, and before the loop runs. */
struct memory *memory_create(struct grid *grid, struct alerts *alerts, const char *folder);

/* Call it before grid_destroy. It writes the files, and waits a moment for that. */
void memory_destroy(struct memory *memory);

/* Drops the hosts of that name that have yet to return, in any cluster if that is empty. Returns
 * whether there were any. This and the rest accept NULL. */
bool memory_forget(struct memory *memory, const char *name, const char *cluster);

void memory_note_change(struct memory *memory);
void memory_note_value(struct memory *memory, const struct series *series);

/* Returns whether the alerts are kept. */
bool memory_note_alerts(struct memory *memory, bool is_urgent);
