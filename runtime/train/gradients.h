// Sums what the shards found into one gradient.
#pragma once

#include "train/shards.h"

// Moves the other shards' gradients, and all their row lists, into the first one's gradient, in a fixed
// order. Marks the listed rows in `touched`. Returns the norm.
double seq_gather_gradient(SeqShards *shards);
static inline float *seq_gathered_gradient(const SeqShards *shards) {
  return shards->each[0].gradient.floats;
}
