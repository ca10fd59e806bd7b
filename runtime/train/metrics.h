// How well a model predicts each position of a corpus, given the reference as `previous`.
#pragma once

#include "data/corpus.h"
#include "train/optimizer.h"
#include "train/shards.h"

#include <jansson.h>

// Sums over all the data, for one output.
typedef struct {
  double positions; // of the output, as far as they are known
  double error;     // the cross-entropy, or the squared error averaged over components
  int64_t hits;
  int64_t unknowns;   // positions at which the reference is `<unk>`
  int64_t new_labels; // further positions, whose label training did not see
} SeqOutputSums;

typedef struct {
  SeqLoss loss;
  SeqOutputSums outputs[SEQ_MAX_LOSSES]; // in the order of their ports
} SeqMetricSums;

// NaN if there are no positions.
double seq_accuracy(const SeqOutputSums *sums);

// A stream is taken as one lane, `window` positions at a time, so that no position loses its past.
bool seq_measure(SeqShards *shards, SeqCorpus *data, int32_t batch_size, int32_t window,
                 SeqMetricSums *totals, SeqError *error);

// Scores the examples one after another, in windows unless `window` is 0. Each is learned from, without
// dropout, once it has been scored.
bool seq_measure_dynamically(SeqShards *shards, SeqCorpus *data, int32_t window, SeqOptimizer *optimizer,
                             SeqMetricSums *totals, SeqError *error);

// Adds each term's mean to an object as PREFIX.NAME, unless there is just the one, and the program gave it no
// name. An ensemble has a term for each output. False when memory runs out.
bool seq_put_loss_terms(json_t *object, const char *prefix, const SeqModel *model, const SeqLoss *loss,
                        bool is_ensemble);
