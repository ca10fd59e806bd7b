#include "core/quantise.h"

#include <math.h>
#include <string.h>

typedef struct {
  const float *source;
  int64_t depth, width;
  int64_t step, across;      // from one k to the next, and from one column to the next
  float *deviations, *means; // NULL unless it is balanced
} Block;

static void balance(const Block *block) {
  float share = 1 / (float)block->width;
  for (int64_t k = 0; k < block->depth; k++) block->means[k] = block->deviations[k] = 0;
  for (int64_t n = 0; n < block->width; n++)
    for (int64_t k = 0; k < block->depth; k++)
      block->means[k] += share * block->source[(n * block->across) + (k * block->step)];
  for (int64_t n = 0; n < block->width; n++)
    for (int64_t k = 0; k < block->depth; k++) {
      float rest = block->source[(n * block->across) + (k * block->step)] - block->means[k];
      block->deviations[k] += share * rest * rest;
    }
  for (int64_t k = 0; k < block->depth; k++) block->deviations[k] = sqrtf(block->deviations[k]);
}

static float entry_of(const Block *block, int64_t k, int64_t n) {
  float entry = block->source[(n * block->across) + (k * block->step)];
  if (!block->means) return entry;
  return block->deviations[k] > 0 ? (entry - block->means[k]) / block->deviations[k] : 0;
}

// `panel` leads from one of the column's words to the next.
static void quantise_column(const Block *block, int64_t n, float *words, int64_t panel) {
  float largest = 0;
  for (int64_t k = 0; k < block->depth; k++) largest = fmaxf(largest, fabsf(entry_of(block, k, n)));
  int32_t total = 0;
  for (int64_t k = 0; largest > 0 && isfinite(largest) && k < block->depth; k++) {
    int8_t whole = (int8_t)lrint(entry_of(block, k, n) * 127.0 / largest);
    ((int8_t *)(words + (k / 4 * panel)))[k % 4] = whole;
    total += 128 * whole;
  }
  float *end = words + ((block->depth + 3) / 4 * panel);
  *end = largest / 127;
  memcpy(end + panel, &total, sizeof total);
}

void seq_quantise(const SeqWeights *weights, const SeqPack *pack, const float *source, float *packed) {
  int64_t stride = seq_size(weights, weights->model->weights[pack->weight].shape[1]), panel = pack->panel;
  Block block = {source + (seq_size(weights, pack->row) * stride) + seq_size(weights, pack->column),
                 seq_size(weights, pack->depth), seq_size(weights, pack->width),
                 .step = pack->transposed ? 1 : stride, .across = pack->transposed ? stride : 1};
  int64_t panel_floats = panel * seq_packed_depth(pack->precision, block.depth);
  if (pack->is_balanced) {
    block.deviations = packed + ((block.width + panel - 1) / panel * panel_floats);
    block.means = block.deviations + block.depth;
    balance(&block);
  }
  for (int64_t n = 0; n < block.width; n++)
    quantise_column(&block, n, packed + (n / panel * panel_floats) + (n % panel), panel);
}
