// How a model's forecasts compare with those that need no model, step by step and group by group.
#pragma once

#include "data/corpus.h"

// Sums over the numbers that are known, in the data's units.
typedef struct {
  double count, squared, absolute;
} SeqErrors;

typedef struct {
  SeqErrors model, last_value, seasonal;
  SeqErrors scaled; // the model's, each over the mean size of its series' changes from one season to the next
} SeqForecastErrors;

// Starts with the first four set, for a corpus that was loaded for evaluation.
typedef struct {
  SeqCorpus *data;
  int32_t port;
  SeqCut cut;
  int32_t season; // in positions; 0 counts as 1
  SeqForecastErrors all;
  SeqBytes by_step, by_group; // of SeqForecastErrors
  // Of the sequence that the last forecast was from:
  int32_t sequence;
  SeqBytes scales, past, missing;
} SeqForecastComparison;

// Examples come in their order.
bool seq_compare_forecast(SeqForecastComparison *comparison, const SeqExample *example, const float *forecast,
                          SeqError *error);
void seq_forecast_comparison_release(SeqForecastComparison *comparison);
