#include "core/quantise.h"

#include <math.h>
#include <string.h>

// `step` leads from one entry of the column to the next, and `panel` from one of its words to the next.
static void quantise_column(const float *entries, int64_t step, int64_t depth, float *words, int64_t panel) {
  float largest = 0;
  for (int64_t k = 0; k < depth; k++) largest = fmaxf(largest, fabsf(entries[k * step]));
  int32_t total = 0;
  for (int64_t k = 0; largest > 0 && isfinite(largest) && k < depth; k++) {
    int8_t whole = (int8_t)lrint(entries[k * step] * 127.0 / largest);
    ((int8_t *)(words + (k / 4 * panel)))[k % 4] = whole;
    total += 128 * whole;
  }
  float *end = words + ((depth + 3) / 4 * panel);
  *end = largest / 127;
  memcpy(end + panel, &total, sizeof total);
}

void seq_quantise(const SeqWeights *weights, const SeqPack *pack, const float *source, float *packed) {
  int64_t stride = seq_size(weights, weights->model->weights[pack->weight].shape[1]),
          depth = seq_size(weights, pack->depth), width = seq_size(weights, pack->width), panel = pack->panel;
  source += (seq_size(weights, pack->row) * stride) + seq_size(weights, pack->column);
  for (int64_t n = 0; n < width; n++)
    quantise_column(source + (pack->transposed ? n * stride : n), pack->transposed ? 1 : stride, depth,
                    packed + (n / panel * panel * seq_packed_depth(pack->precision, depth)) + (n % panel),
                    panel);
}
