// A model's weights in memory: the tensors as declared, and the packed copies that products read.
#pragma once

#include "core/memory.h"
#include "seq/model.h"

typedef struct {
  const SeqModel *model;
  int32_t *vocabulary_sizes; // [ports], 0 for a port of numbers
  // Tensor i is row-major at values + offsets[i]. Each starts on a cache line, with zeros in the gaps.
  // Gradients and an optimiser's moments use the same layout.
  float *values;
  size_t *offsets; // [weights + 1]
  size_t length;   // floats in `values`, a multiple of 16
  SeqBlock storage;
  SeqBlock *packed; // [packs]
} SeqWeights;

// All zeros, and not yet packed. NULL when memory runs out.
SeqWeights *seq_weights_new(const SeqModel *model, const int32_t *vocabulary_sizes);
void seq_weights_free(SeqWeights *weights);

int64_t seq_size(const SeqWeights *weights, SeqSize size);
// How many numbers tensor `index` holds.
size_t seq_weight_length(const SeqWeights *weights, int32_t index);

// Brings the packed copies up to date; due after any change to `values`. The `part_count` parts write
// to separate memory, so threads may take one each.
void seq_weights_pack(SeqWeights *weights, int32_t part, int32_t part_count);
