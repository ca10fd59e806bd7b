#include "base/heap.h"

void heap_push(Arena *arena, Heap *heap, int64_t number) {
  int at = heap->count;
  PUSH(arena, *heap, number);
  for (; at > 0 && heap->items[(at - 1) / 2] > number; at = (at - 1) / 2)
    heap->items[at] = heap->items[(at - 1) / 2];
  heap->items[at] = number;
}

int64_t heap_pop(Heap *heap) {
  int64_t *items = heap->items, least = items[0], moved = items[--heap->count];
  int at = 0;
  for (int child = 1; child < heap->count; at = child, child = (2 * at) + 1) {
    child += child + 1 < heap->count && items[child + 1] < items[child];
    if (items[child] >= moved) break;
    items[at] = items[child];
  }
  items[at] = moved;
  return least;
}
