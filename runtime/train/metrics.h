// How well a model predicts each position of a corpus, given the reference as `previous`.
#pragma once

#include "data/corpus.h"
#include "train/forecasts.h"
#include "train/optimizer.h"
#include "train/shards.h"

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

// How far a model's own predictions of numbers lie from the references.

// Means over all positions and components.
typedef struct {
  double squared, absolute; // in the data's units
  double standardised;      // the squared error, as the model sees it
  double signal;            // the references' own squares, in the data's units
} SeqResiduals;

// An output that the model generates is given its reference's length. Where no input says what is wanted, as
// in a stream, each position is predicted from the reference before it.
bool seq_measure_residuals(SeqShards *shards, SeqCorpus *data, int32_t batch_size, uint32_t random_key,
                           SeqResiduals *residuals, SeqForecastComparison *forecasts /* may be NULL */,
                           SeqError *error);
