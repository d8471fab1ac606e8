#include "dispatcher/plan/heap.h"

static void put(item_heap *heap, size_t place, void *item)
{
    heap->items[place] = item;
    ((struct heap_item *)item)->place = place;
}

void heap_fix(item_heap *heap, void *item, heap_order *precedes)
{
    size_t place = ((struct heap_item *)item)->place;

    for (; place > 0 && precedes(item, heap->items[(place - 1) / 2]); place = (place - 1) / 2)
        put(heap, place, heap->items[(place - 1) / 2]);
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && precedes(heap->items[child + 1], heap->items[child]);
        if (!precedes(heap->items[child], item))
            break;
        put(heap, place, heap->items[child]);
    }
    put(heap, place, item);
}

int heap_add(item_heap *heap, void *item, heap_order *precedes)
{
    if (array_push(heap, item) < 0)
        return -1;
    put(heap, heap->count - 1, item);
    heap_fix(heap, item, precedes);
    return 0;
}

void heap_remove(item_heap *heap, void *item, heap_order *precedes)
{
    void *last = heap->items[--heap->count];

    if (last == item)
        return;
    put(heap, ((struct heap_item *)item)->place, last);
    heap_fix(heap, last, precedes);
}
