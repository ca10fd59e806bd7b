#include "core/weights.h"

#include "core/pack.h"

#include <stdlib.h>
#include <string.h>

int64_t seq_size(const SeqWeights *weights, SeqSize size) {
  int64_t total = size.fixed;
  for (int32_t port = 0; size.per_entry && port < weights->model->port_count; port++)
    total += (int64_t)size.per_entry[port] * weights->vocabulary_sizes[port];
  return total;
}

size_t seq_weight_length(const SeqWeights *weights, int32_t index) {
  const SeqSize *shape = weights->model->weights[index].shape;
  return (size_t)(seq_size(weights, shape[0]) * seq_size(weights, shape[1]));
}

static bool allocate_tensors(SeqWeights *weights) {
  const SeqModel *model = weights->model;
  for (int32_t i = 0; i < model->weight_count; i++)
    weights->offsets[i + 1] = weights->offsets[i] + ((seq_weight_length(weights, i) + 15) / 16 * 16);
  weights->length = weights->offsets[model->weight_count];
  if (!seq_block_reserve(&weights->storage, weights->length)) return false;
  weights->values = memset(weights->storage.floats, 0, weights->length * sizeof(float));
  for (int32_t i = 0; i < model->pack_count; i++)
    if (!seq_block_reserve(&weights->packed[i], seq_packed_length(weights, &model->packs[i]))) return false;
  return true;
}

SeqWeights *seq_weights_new(const SeqModel *model, const int32_t *vocabulary_sizes) {
  SeqWeights *weights = calloc(1, sizeof *weights);
  if (!weights) return NULL;
  weights->model = model;
  weights->vocabulary_sizes = calloc((size_t)model->port_count, sizeof(int32_t));
  weights->offsets = calloc((size_t)model->weight_count + 1, sizeof(size_t));
  weights->packed = calloc((size_t)model->pack_count + 1, sizeof(SeqBlock));
  if (weights->vocabulary_sizes && weights->offsets && weights->packed) {
    memcpy(weights->vocabulary_sizes, vocabulary_sizes, (size_t)model->port_count * sizeof(int32_t));
    if (allocate_tensors(weights)) return weights;
  }
  seq_weights_free(weights);
  return NULL;
}

void seq_weights_free(SeqWeights *weights) {
  if (!weights) return;
  for (int32_t i = 0; weights->packed && i < weights->model->pack_count; i++)
    seq_block_release(&weights->packed[i]);
  seq_block_release(&weights->storage);
  free(weights->packed);
  free(weights->offsets);
  free(weights->vocabulary_sizes);
  free(weights);
}

void seq_weights_pack(SeqWeights *weights, int32_t part, int32_t part_count) {
  for (int32_t i = 0; i < weights->model->pack_count; i++) {
    const SeqPack *pack = &weights->model->packs[i];
    // Rotated, or blocks with fewer panels than there are parts would all fall to the same one.
    seq_pack(weights, pack, weights->values + weights->offsets[pack->source], weights->packed[i].floats,
             (part + i) % part_count, part_count);
  }
}
