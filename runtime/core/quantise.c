#include "core/quantise.h"

#include <math.h>
#include <string.h>

// Adding it rounds to a whole number. A library that only streams has no libm.
#define ROUNDER 0x1.8p52

typedef struct {
  const float *source;
  ptrdiff_t depth, width;
  ptrdiff_t step, across;    // from one k to the next, and from one column to the next
  float *deviations, *means; // NULL unless it is balanced
} Block;

static void balance(const Block *block) {
  float share = 1 / (float)block->width;
  for (ptrdiff_t k = 0; k < block->depth; k++) block->means[k] = block->deviations[k] = 0;
  for (ptrdiff_t n = 0; n < block->width; n++)
    for (ptrdiff_t k = 0; k < block->depth; k++)
      block->means[k] += share * block->source[(n * block->across) + (k * block->step)];
  for (ptrdiff_t n = 0; n < block->width; n++)
    for (ptrdiff_t k = 0; k < block->depth; k++) {
      float rest = block->source[(n * block->across) + (k * block->step)] - block->means[k];
      block->deviations[k] += share * rest * rest;
    }
  for (ptrdiff_t k = 0; k < block->depth; k++) block->deviations[k] = sqrtf(block->deviations[k]);
}

static float entry_of(const Block *block, ptrdiff_t k, ptrdiff_t n) {
  float entry = block->source[(n * block->across) + (k * block->step)];
  if (!block->means) return entry;
  return block->deviations[k] > 0 ? (entry - block->means[k]) / block->deviations[k] : 0;
}

// `panel` leads from one of the column's words to the next.
static void quantise_column(const Block *block, ptrdiff_t n, float *words, ptrdiff_t panel) {
  float largest = 0;
  for (ptrdiff_t k = 0; k < block->depth; k++)
    if (fabsf(entry_of(block, k, n)) > largest) largest = fabsf(entry_of(block, k, n));
  int32_t total = 0;
  for (ptrdiff_t k = 0; largest > 0 && isfinite(largest) && k < block->depth; k++) {
    int8_t whole = (int8_t)(((entry_of(block, k, n) * 127.0 / largest) + ROUNDER) - ROUNDER);
    ((int8_t *)(words + (k / 4 * panel)))[k % 4] = whole;
    total += 128 * whole;
  }
  float *end = words + ((block->depth + 3) / 4 * panel);
  *end = largest / 127;
  memcpy(end + panel, &total, sizeof total);
}

void seq_quantise(const SeqPacking *packing, const float *matrix, float *packed) {
  ptrdiff_t stride = packing->stride, panel = packing->panel;
  Block block = {matrix + (packing->top * stride) + packing->left, packing->depth, packing->width,
                 .step = packing->transposed ? 1 : stride, .across = packing->transposed ? stride : 1};
  ptrdiff_t panel_floats = panel * (ptrdiff_t)seq_packed_depth(packing->precision, block.depth);
  if (packing->is_balanced) {
    block.deviations = packed + ((block.width + panel - 1) / panel * panel_floats);
    block.means = block.deviations + block.depth;
    balance(&block);
  }
  for (ptrdiff_t n = 0; n < block.width; n++)
    quantise_column(&block, n, packed + (n / panel * panel_floats) + (n % panel), panel);
}
