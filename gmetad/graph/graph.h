/* Draws values as a PNG with librrd. They come from memory, so a graph shows what is not yet
 * written, and no name of a user's ever becomes a path or a command. */
#pragma once

#include "view/view.h"

/* The `draw` of a view: it blocks, and only one call may run at a time. */
void *graph_draw(const struct view_graph *graph, size_t *size, struct error *error);
