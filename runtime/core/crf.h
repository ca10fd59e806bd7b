// The paths of a linear-chain conditional random field.
#pragma once

#include "core/search.h"

typedef struct {
  const float *scores; // [length][labels]
  const float *moves;  // [labels][labels] for the move to each position, from a row's label to a column's
  size_t moves_stride; // from one position's to the next, or 0 if they share them
  int32_t length, labels;
  const uint8_t *skipped; // [length], not 0 where a path has no label. May be NULL
} SeqLattice;

// NaN when memory runs out.
double seq_crf_log_probability(const SeqLattice *lattice, const int32_t *path);
// Viterbi's algorithm, for the `count` best paths, or all if there are fewer. A skipped position has label 0.
bool seq_crf_search(const SeqLattice *lattice, int32_t count, bool keeps_marginals, SeqFound *found);
