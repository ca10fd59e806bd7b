// Text or machine code in memory.
#pragma once

#include "base/arena.h"

#include <stdio.h>

typedef struct {
  const char *bytes; // NULL after an error
  size_t length;
} Code;

// What `print` writes, with a NUL after it.
Code print_to_memory(Arena *arena, void (*print)(FILE *out, const void *context), const void *context);
