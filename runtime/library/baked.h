// What seqc builds into a library of a weights file, beside the weights themselves. It all points into
// `seq_image`, which is constant, so any number of threads may share it.
#pragma once

#include "core/unicode.h"
#include "weights/units.h"

extern const char seq_image[] __attribute__((visibility("hidden"), aligned(64)));

typedef struct {
  SeqUnits units;         // filled in for each whole-sequence call, as they are among the weights
  int32_t size;           // of its vocabulary, or 0
  const char *spellings;  // each ends with a NUL
  const uint32_t *starts; // [size + 1], into those
  const int32_t *order;   // [size], the tokens sorted by their bytes
  SeqCasing casing;
} SeqBakedPort;

// A port's means, and then its deviations, lie at this offset among the weights. 0 stands for none.
static inline SeqUnits seq_units_among(const void *weights, size_t offset, int32_t width) {
  float *means = offset ? (float *)weights + offset : NULL;
  return (SeqUnits){means, offset ? means + width : NULL, 0};
}
