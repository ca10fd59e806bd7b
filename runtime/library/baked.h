// What seqc builds into a library of a weights file, beside the weights themselves. It all points into
// `seq_image`, which is constant, so any number of threads may share it.
#pragma once

#include "core/unicode.h"
#include "weights/units.h"

extern const char seq_image[] __attribute__((visibility("hidden"), aligned(64)));

typedef struct {
  SeqUnits units;
  int32_t size;           // of its vocabulary, or 0
  const char *spellings;  // each ends with a NUL
  const uint32_t *starts; // [size + 1], into those
  const int32_t *order;   // [size], the tokens sorted by their bytes
  SeqCasing casing;
} SeqBakedPort;
