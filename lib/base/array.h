/* A growing array of any one type. Start it zeroed:
 *
 *     ARRAY(struct sample) samples = {0};
 *     if (array_push(&samples, sample) < 0) ...
 *     ARRAY_EACH (each, &samples)
 *         total += each->weight;
 *     array_release(&samples);
 *
 * What can fail returns -1 with errno ENOMEM and changes nothing. Growing moves the items. The
 * macros evaluate `array` more than once. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)              \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `wanted` items in all. */
#define array_reserve(array, wanted) \
    array_grow(&(array)->items, &(array)->capacity, wanted, ARRAY_ITEM_SIZE(array))

/* Adds zeroed items until there are at least `wanted`. */
#define array_extend(array, wanted)                                                 \
    array_grow_zeroed(&(array)->items, &(array)->count, &(array)->capacity, wanted, \
                      ARRAY_ITEM_SIZE(array))

#define array_push(array, ...)                    \
    (array_reserve(array, (array)->count + 1) < 0 \
         ? -1                                     \
         : ((array)->items[(array)->count] = __VA_ARGS__, (array)->count++, 0))

#define array_sort(array, compare)                                                               \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare) \
                        : (void)0)

#define array_release(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* `item` points to each in turn. */
#define ARRAY_EACH(item, array)                                \
    for (__typeof__(*(array)->items) *(item) = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

/* For the macros. `items` is the address of the pointer. */
int array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
int array_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t wanted,
                      size_t item_size);
