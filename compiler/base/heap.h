// A queue that gives its least number first.
#pragma once

#include "base/arena.h"

#include <stdint.h>

// Starts as {0}.
typedef LIST(int64_t) Heap;

void heap_push(Arena *arena, Heap *heap, int64_t number);
// It must not be empty.
int64_t heap_pop(Heap *heap);
