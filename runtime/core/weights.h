// A model's weights in memory: the tensors as declared, and the packed copies that products read.
#pragma once

#include "core/device.h"
#include "core/memory.h"
#include "core/pack.h"

typedef struct {
  const SeqModel *model;
  int32_t *vocabulary_sizes; // [ports], 0 for a port of numbers
  // Tensor i is row-major at values + offsets[i]. Each starts on a cache line, with zeros in the gaps.
  // Gradients and an optimiser's moments use the same layout.
  float *values;
  size_t *offsets; // [weights + 1]
  size_t length;   // floats in `values`, a multiple of 16
  SeqBlock storage;
  SeqRegion packed;    // [packs]
  int32_t *first_pack; // [weights], or -1
  int32_t *next_pack;  // [packs], of the same weight
  SeqDevice *device;   // that has a copy of `values` in place of packed ones, or NULL
} SeqWeights;

// All zeros, and not yet packed. NULL when memory runs out.
SeqWeights *seq_weights_new(const SeqModel *model, const int32_t *vocabulary_sizes);
void seq_weights_free(SeqWeights *weights);

static inline int64_t seq_size(const SeqWeights *weights, SeqSize size) {
  int64_t total = size.fixed;
  for (int32_t port = 0; size.per_entry && port < weights->model->port_count; port++)
    total += (int64_t)size.per_entry[port] * weights->vocabulary_sizes[port];
  return total;
}

SeqPacking seq_packing_of(const SeqWeights *weights, const SeqPack *pack);

// How many numbers tensor `index` holds.
size_t seq_weight_length(const SeqWeights *weights, int32_t index);

// Brings a device's copy up to date, which is due after any change to the values.
static inline bool seq_weights_send(const SeqWeights *weights) {
  return !weights->device || weights->device->send_weights(weights->device, weights->values, weights->length);
}

// Rows of one tensor. Those of a vector hold one number each.
typedef struct {
  int32_t weight;
  int64_t first_row, end_row;
} SeqSlice;

// Brings the packed copies of these rows up to date, which is due after any change to them. Threads may do so
// for different rows at once. Unless `trains`, the copies that only the backward pass reads are left out.
// In int8, the slice with the first row does the work of all.
void seq_weights_pack(SeqWeights *weights, SeqSlice slice, bool trains);
