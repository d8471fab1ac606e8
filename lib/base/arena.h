/* Memory for many small things that all end together, such as the parts of one message. */
#pragma once

#include <stddef.h>

/* Start it zeroed. */
struct arena {
    struct arena_block *blocks; /* the newest first */
    size_t used;                /* of the newest */
};

/* Not zeroed. NULL for lack of memory. */
void *arena_alloc(struct arena *arena, size_t size);

/* Both free everything that was allocated. The first keeps a little memory for the next use. */
void arena_reset(struct arena *arena);
void arena_release(struct arena *arena);
