// How far a model's own predictions of numbers lie from the references.
#pragma once

#include "train/forecasts.h"
#include "train/shards.h"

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
