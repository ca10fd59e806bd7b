// How far a model's own predictions of numbers lie from the references.
#pragma once

#include "core/search.h"
#include "data/corpus.h"
#include "train/forecasts.h"
#include "train/shards.h"

typedef struct {
  double pinball; // in the data's units
  double covered; // the references at or below it
} SeqLevelSums;

// Sums over the known numbers of one output. Of quantiles, the errors are the middle level's.
typedef struct {
  double count;
  double squared, absolute; // in the data's units
  double standardised;      // the squared error, as the model sees it
  double signal;            // the references' own squares, in the data's units
  double in_band;           // the references from the lowest quantile to the highest
  SeqBytes levels;          // of SeqLevelSums
  SeqForecastComparison forecasts;
} SeqOutputResiduals;

// Starts with the first two set, and is released after a failure too. Outputs of tokens keep their zeros.
typedef struct {
  SeqCut cut;                                 // forecasts are compared if it has a horizon
  int32_t season;                             // as in SeqForecastComparison
  SeqOutputResiduals outputs[SEQ_MAX_LOSSES]; // in the order of their ports
} SeqResiduals;

// Numbers that the model generates are given their reference's length. A lead of tokens is found by `search`,
// unless numbers lie along it: it is then the reference. Where no input says what is wanted, as in a stream,
// each position is predicted from the reference before it.
bool seq_measure_residuals(SeqShards *shards, SeqCorpus *data, int32_t batch_size, SeqSearch search,
                           uint32_t random_key, SeqResiduals *residuals, SeqError *error);
void seq_residuals_release(SeqResiduals *residuals);
