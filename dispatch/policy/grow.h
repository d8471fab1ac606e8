/* Arrays that double. */
#pragma once

#include <stdlib.h>
#include <string.h>

/* Returns the array with room for `count` > 0 items, new ones zeroed. After NULL the old stands. */
static inline void *grow(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (count <= *capacity)
        return items;

    size_t larger = count > 2 * *capacity ? count : 2 * *capacity;
    char *moved = reallocarray(items, larger, item_size);
    if (moved) {
        memset(moved + *capacity * item_size, 0, (larger - *capacity) * item_size);
        *capacity = larger;
    }
    return moved;
}
