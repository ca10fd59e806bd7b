// How well a model foresees each position of a corpus, given the reference as `previous`.
#pragma once

#include "data/corpus.h"
#include "train/optimizer.h"

// Sums over all the data.
typedef struct {
  SeqLoss loss;
  double positions; // of the output, as far as they are known
  double error;     // the cross-entropy, or the squared error averaged over components
  int64_t hits;
  int64_t unknowns; // positions at which the reference is `<unk>`
} SeqMetricSums;

// A stream is taken as one lane, `window` positions at a time, so that no position loses its past.
bool seq_measure(SeqShards *shards, SeqCorpus *data, int32_t batch_size, int32_t window,
                 SeqMetricSums *totals, SeqError *error);

// Scores the examples one after another, in windows unless `window` is 0. Each is learned from, without
// dropout, once it has been scored.
bool seq_measure_dynamically(SeqShards *shards, SeqCorpus *data, int32_t window, SeqOptimizer *optimizer,
                             SeqMetricSums *totals, SeqError *error);
