#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

enum { USUAL_BLOCK_SIZE = 16 << 10 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size_t start = (arena->used + alignof(max_align_t) - 1) & -alignof(max_align_t);

    if (size > PTRDIFF_MAX)
        return NULL;
    if (!arena->blocks || start + size > arena->blocks->size) {
        size_t block_size = size > USUAL_BLOCK_SIZE ? size : USUAL_BLOCK_SIZE;
        struct arena_block *block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        block->older = arena->blocks;
        block->size = block_size;
        arena->blocks = block;
        start = 0;
    }
    arena->used = start + size;
    return arena->blocks->bytes + start;
}

static void free_newest(struct arena *arena)
{
    struct arena_block *block = arena->blocks;

    arena->blocks = block->older;
    free(block);
}

void arena_reset(struct arena *arena)
{
    while (arena->blocks && (arena->blocks->older || arena->blocks->size > USUAL_BLOCK_SIZE))
        free_newest(arena);
    arena->used = 0;
}

void arena_release(struct arena *arena)
{
    while (arena->blocks)
        free_newest(arena);
}
