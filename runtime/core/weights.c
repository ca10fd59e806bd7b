#include "core/weights.h"

#include "core/quantise.h"

#include <stdlib.h>
#include <string.h>

size_t seq_weight_length(const SeqWeights *weights, int32_t index) {
  const SeqSize *shape = weights->model->weights[index].shape;
  return (size_t)(seq_size(weights, shape[0]) * seq_size(weights, shape[1]));
}

SeqPacking seq_packing_of(const SeqWeights *weights, const SeqPack *pack) {
  return (SeqPacking){seq_size(weights, weights->model->weights[pack->weight].shape[1]),
                      seq_size(weights, pack->row),
                      seq_size(weights, pack->column),
                      seq_size(weights, pack->depth),
                      seq_size(weights, pack->width),
                      pack->panel,
                      pack->transposed,
                      pack->is_balanced,
                      pack->precision};
}

static bool allocate_tensors(SeqWeights *weights) {
  const SeqModel *model = weights->model;
  for (int32_t i = 0; i < model->weight_count; i++)
    weights->offsets[i + 1] = weights->offsets[i] + ((seq_weight_length(weights, i) + 15) / 16 * 16);
  weights->length = weights->offsets[model->weight_count];
  if (!seq_block_of_zeros(&weights->storage, weights->length)) return false;
  weights->values = weights->storage.floats;
  return true;
}

static bool allocate_packs(SeqWeights *weights) {
  const SeqModel *model = weights->model;
  size_t *lengths = calloc((size_t)model->pack_count + 1, sizeof *lengths);
  if (!lengths) return false;
  for (int32_t i = 0; i < model->weight_count; i++) weights->first_pack[i] = -1;
  for (int32_t i = model->pack_count - 1; i >= 0; i--) {
    SeqPacking packing = seq_packing_of(weights, &model->packs[i]);
    lengths[i] =
        seq_packed_length(&packing) * (size_t)seq_member_count(&model->weights[model->packs[i].weight]);
    weights->next_pack[i] = weights->first_pack[model->packs[i].weight];
    weights->first_pack[model->packs[i].weight] = i;
  }
  bool ok = seq_region_reserve(&weights->packed, lengths, (size_t)model->pack_count, true);
  free(lengths);
  return ok;
}

SeqWeights *seq_weights_new(const SeqModel *model, const int32_t *vocabulary_sizes) {
  SeqWeights *weights = calloc(1, sizeof *weights);
  if (!weights) return NULL;
  weights->model = model;
  weights->vocabulary_sizes = calloc((size_t)seq_size_count(model), sizeof(int32_t));
  weights->offsets = calloc((size_t)model->weight_count + 1, sizeof(size_t));
  weights->first_pack = calloc((size_t)model->weight_count + 1, sizeof(int32_t));
  weights->next_pack = calloc((size_t)model->pack_count + 1, sizeof(int32_t));
  if (weights->vocabulary_sizes && weights->offsets && weights->first_pack && weights->next_pack) {
    memcpy(weights->vocabulary_sizes, vocabulary_sizes, (size_t)seq_size_count(model) * sizeof(int32_t));
    if (allocate_tensors(weights) && allocate_packs(weights)) return weights;
  }
  seq_weights_free(weights);
  return NULL;
}

void seq_weights_free(SeqWeights *weights) {
  if (!weights) return;
  seq_region_release(&weights->packed);
  seq_block_release(&weights->storage);
  free(weights->next_pack);
  free(weights->first_pack);
  free(weights->offsets);
  free(weights->vocabulary_sizes);
  free(weights);
}

static void pack_member(SeqWeights *weights, int32_t index, SeqSlice slice, int32_t member) {
  const SeqPack *pack = &weights->model->packs[index];
  const SeqWeight *weight = &weights->model->weights[slice.weight];
  int64_t above = member * (seq_size(weights, weight->shape[0]) / seq_member_count(weight));
  const float *source =
      weights->values + weights->offsets[slice.weight] + (above * seq_size(weights, weight->shape[1]));
  SeqPacking packing = seq_packing_of(weights, pack);
  float *packed = weights->packed.parts[index].floats + ((size_t)member * seq_packed_length(&packing));
  if (pack->precision != SEQ_INT8)
    seq_pack_rows(&packing, source, packed, slice.first_row - above, slice.end_row - above);
  else if (slice.first_row == 0)
    seq_quantise(&packing, source, packed);
}

void seq_weights_pack(SeqWeights *weights, SeqSlice slice, bool trains) {
  for (int32_t i = weights->first_pack[slice.weight]; i >= 0; i = weights->next_pack[i]) {
    if (!trains && weights->model->packs[i].only_trains) continue;
    for (int32_t member = 0; member < seq_member_count(&weights->model->weights[slice.weight]); member++)
      pack_member(weights, i, slice, member);
  }
}
