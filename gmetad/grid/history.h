/* Answers for the past: the RRD, the samples that wait for it, and the last minutes in detail. */
#pragma once

#include "ganglia/view.h"
#include "grid/grid.h"

/* As the `fetch` of struct view. */
int history_fetch(struct grid *grid, const struct view_query *query, view_fetched *done,
                  void *done_context);
