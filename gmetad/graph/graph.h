/* Draws values as a PNG with librrd. They come from memory, so a graph shows what is not yet
 * written, and no name of a user's ever becomes a path or a command. */
#pragma once

#include "ganglia/view.h"

/* The `draw` of a view: it blocks. */
void *graph_draw(const struct view_graph *graph, size_t *size, struct error *error);
