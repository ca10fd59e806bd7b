// How well a model does on a dataset.
#pragma once

#include "data/dataset.h"
#include "train/shards.h"

// Sums over all the data, with the reference as `previous`.
typedef struct {
  SeqLoss loss;
  int64_t positions; // of the output
  double error;      // the cross-entropy, or the squared error averaged over components
  int64_t hits;
} SeqTotals;

bool seq_measure(SeqShards *shards, const SeqDataset *data, int32_t batch_size, SeqTotals *totals,
                 SeqError *error);

// Decodes data that was read for evaluation, and counts the outputs that are spelt as their references.
// Comparing tokens instead would count `<unk>` as a match for every word that the vocabulary lacks.
bool seq_count_exact(SeqShards *shards, const SeqDataset *data, const SeqVocabularies *vocabularies,
                     int32_t batch_size, SeqSearch search, int64_t *count, SeqError *error);
