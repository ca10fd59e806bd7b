#include "core/pack.h"

#include <string.h>

typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));

static int64_t count_panels(const SeqWeights *weights, const SeqPack *pack) {
  return (seq_size(weights, pack->width) + pack->panel - 1) / pack->panel;
}

size_t seq_packed_length(const SeqWeights *weights, const SeqPack *pack) {
  return (size_t)(count_panels(weights, pack) * pack->panel * seq_size(weights, pack->depth));
}

static void transpose_four(const float *from, int64_t from_stride, float *to, int64_t to_stride) {
  Quad a = *(const Quad *)from, b = *(const Quad *)(from + from_stride);
  Quad c = *(const Quad *)(from + (2 * from_stride)), d = *(const Quad *)(from + (3 * from_stride));
  Quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5),
       ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  Quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5),
       cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  *(Quad *)to = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  *(Quad *)(to + to_stride) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  *(Quad *)(to + (2 * to_stride)) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  *(Quad *)(to + (3 * to_stride)) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

// to[k][n] = from[n][k]
static void transpose(const float *from, int64_t from_stride, float *to, int64_t to_stride, int64_t depth,
                      int64_t width) {
  int64_t whole_depth = depth / 4 * 4, whole_width = width / 4 * 4;
  for (int64_t n = 0; n < whole_width; n += 4)
    for (int64_t k = 0; k < whole_depth; k += 4)
      transpose_four(from + (n * from_stride) + k, from_stride, to + (k * to_stride) + n, to_stride);
  for (int64_t n = 0; n < width; n++)
    for (int64_t k = n < whole_width ? whole_depth : 0; k < depth; k++)
      to[(k * to_stride) + n] = from[(n * from_stride) + k];
}

void seq_pack(const SeqWeights *weights, const SeqPack *pack, const float *source, float *packed,
              int32_t part, int32_t part_count) {
  int64_t stride = seq_size(weights, pack->source_width), panel = pack->panel;
  int64_t depth = seq_size(weights, pack->depth), width = seq_size(weights, pack->width);
  int64_t panels = count_panels(weights, pack);
  source += (seq_size(weights, pack->row) * stride) + seq_size(weights, pack->column);

  for (int64_t p = panels * part / part_count; p < panels * (part + 1) / part_count; p++) {
    float *to = packed + (p * depth * panel);
    int64_t first = p * panel, used = width - first < panel ? width - first : panel;
    if (used < panel) memset(to, 0, (size_t)(depth * panel) * sizeof(float));
    if (pack->transposed)
      transpose(source + (first * stride), stride, to, panel, depth, used);
    else
      for (int64_t k = 0; k < depth; k++)
        memcpy(to + (k * panel), source + (k * stride) + first, (size_t)used * sizeof(float));
  }
}
