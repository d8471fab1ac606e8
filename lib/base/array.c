#include "base/array.h"

#include <string.h>

int array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    void *old;

    if (wanted <= *capacity)
        return 0;
    if (wanted < 2 * *capacity)
        wanted = 2 * *capacity;

    memcpy(&old, items, sizeof old);
    void *moved = reallocarray(old, wanted, item_size);
    if (!moved)
        return -1;
    memcpy(items, &moved, sizeof moved);
    *capacity = wanted;
    return 0;
}

int array_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
    char *bytes;

    if (wanted <= *count)
        return 0;
    if (array_grow(items, capacity, wanted, item_size) < 0)
        return -1;

    memcpy(&bytes, items, sizeof bytes);
    memset(bytes + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return 0;
}
