/* A binary heap whose items know their place in it, so that any can be moved or removed. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

/* The first member of an item. */
struct heap_item {
    size_t place;
};

/* Start it zeroed. The first item is the top, and the next few are near it. */
typedef ARRAY(void *) item_heap;

typedef bool heap_order(const void *before, const void *after);

int heap_add(item_heap *heap, void *item, heap_order *precedes);
void heap_remove(item_heap *heap, void *item, heap_order *precedes);

/* Call it after changing an item's sort key. */
void heap_fix(item_heap *heap, void *item, heap_order *precedes);
