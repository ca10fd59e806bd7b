// Sums what the shards found into one gradient.
#pragma once

#include "train/ranks.h"
#include "train/shards.h"

// Moves the other shards' gradients, and all their row lists, into the first one's gradient, in a fixed
// order. Marks the listed rows in `touched`. Returns the norm of all that is not frozen. The next batch adds
// to the same gradient, unless a step comes between. If a GPU fails, the norm is NaN.
double seq_gather_gradient(SeqShards *shards);
// Then sums the gradients of all ranks, for each of them, and returns the norm.
double seq_gather_from_ranks(SeqShards *shards, const SeqRanks *ranks);

// The gathered gradient, copied from the GPU if it is on one.
float *seq_read_gradient(const SeqShards *shards);

static inline float *seq_gathered_gradient(const SeqShards *shards) {
  return shards->each[0].gradient.floats;
}
