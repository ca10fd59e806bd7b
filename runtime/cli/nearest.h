// Finds the name that a mistyped one was most likely meant to be.
#pragma once

#include "common/text.h"

// Starts with `given` set and the rest zero.
typedef struct {
  SeqText given;
  const char *name; // the best so far, or NULL if none is near enough
  size_t distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);
