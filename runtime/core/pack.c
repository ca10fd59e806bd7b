#include "core/pack.h"

#include <string.h>

typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));

enum { FETCHED_AHEAD = 24 }; // rows of a panel

static ptrdiff_t panel_floats(const SeqPacking *packing) {
  return packing->panel * (ptrdiff_t)seq_packed_depth(packing->precision, packing->depth);
}

size_t seq_packed_length(const SeqPacking *packing) {
  ptrdiff_t panels = (packing->width + packing->panel - 1) / packing->panel;
  return (size_t)((panels * panel_floats(packing)) + (packing->is_balanced ? 2 * packing->depth : 0));
}

static void transpose_four(const float *from, ptrdiff_t from_stride, float *to, ptrdiff_t to_stride) {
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

// Entries (k, n) of one panel, for k from `first_k` to `end_k` and n below `width`.
typedef struct {
  const float *from; // entry (0, 0)
  float *to;
  ptrdiff_t from_stride, to_stride;
  ptrdiff_t first_k, end_k, width;
} Piece;

static void copy_floats(Piece piece) {
  for (ptrdiff_t k = piece.first_k; k < piece.end_k; k++)
    memcpy(piece.to + (k * piece.to_stride), piece.from + (k * piece.from_stride),
           (size_t)piece.width * sizeof(float));
}

// A transposed piece always starts at k = 0.
static void transpose_floats(Piece piece) {
  ptrdiff_t whole_depth = piece.end_k / 4 * 4, whole_width = piece.width / 4 * 4;
  for (ptrdiff_t k = 0; k < whole_depth; k += 4)
    for (ptrdiff_t n = 0; n < whole_width; n += 4) {
      // The hardware prefetcher misses a line here and there, and each would be waited for in turn.
      ptrdiff_t ahead = k + FETCHED_AHEAD + (n / 4 % 4);
      if (ahead < whole_depth) __builtin_prefetch(piece.to + (ahead * piece.to_stride) + n, 1);
      transpose_four(piece.from + (n * piece.from_stride) + k, piece.from_stride,
                     piece.to + (k * piece.to_stride) + n, piece.to_stride);
    }
  for (ptrdiff_t n = 0; n < piece.width; n++)
    for (ptrdiff_t k = n < whole_width ? whole_depth : 0; k < piece.end_k; k++)
      piece.to[(k * piece.to_stride) + n] = piece.from[(n * piece.from_stride) + k];
}

typedef uint32_t Bits __attribute__((may_alias));
typedef uint16_t Half __attribute__((may_alias));

// To nearest, and a tie to even. A NaN stays one.
static uint32_t narrow(Bits bits) {
  return ((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// A pair is as large as a float, so rows of pairs are transposed as floats are.
static void transpose_pairs(Piece piece) {
#ifdef SEQ_LIBRARY // whose caller may have little stack
  enum { ROWS = 4, PAIRS = 8 };
#else
  enum { ROWS = 16, PAIRS = 128 };
#endif
  float narrowed[ROWS][PAIRS] = {{0}};
  for (ptrdiff_t n = 0; n < piece.width; n += ROWS)
    for (ptrdiff_t k = 0; k < piece.end_k; k += 2 * (ptrdiff_t)PAIRS) {
      ptrdiff_t rows = piece.width - n < ROWS ? piece.width - n : ROWS;
      ptrdiff_t count = piece.end_k - k < 2 * (ptrdiff_t)PAIRS ? piece.end_k - k : 2 * (ptrdiff_t)PAIRS;
      for (ptrdiff_t row = 0; row < rows; row++) {
        const Bits *from = (const Bits *)piece.from + ((n + row) * piece.from_stride) + k;
        Bits *to = (Bits *)narrowed[row];
        for (ptrdiff_t i = 0; i < count / 2; i++)
          to[i] = narrow(from[2 * i]) | narrow(from[(2 * i) + 1]) << 16;
        if (count % 2) to[count / 2] = narrow(from[count - 1]);
      }
      transpose_floats((Piece){narrowed[0], piece.to + (k / 2 * piece.to_stride) + n, PAIRS, piece.to_stride,
                               0, (count + 1) / 2, rows});
    }
}

// The other half of a pair at either end may be another thread's to write.
static void copy_pairs(Piece piece) {
  for (ptrdiff_t k = piece.first_k; k < piece.end_k; k++) {
    const Bits *from = (const Bits *)piece.from + (k * piece.from_stride);
    Bits *to = (Bits *)piece.to + (k / 2 * piece.to_stride);
    if (k % 2 || k + 1 == piece.end_k) {
      for (ptrdiff_t n = 0; n < piece.width; n++) ((Half *)to)[(2 * n) + (k % 2)] = (uint16_t)narrow(from[n]);
      continue;
    }
    for (ptrdiff_t n = 0; n < piece.width; n++)
      to[n] = narrow(from[n]) | narrow(from[piece.from_stride + n]) << 16;
    k++;
  }
}

static ptrdiff_t clamp(int64_t value, ptrdiff_t most) {
  return value < 0 ? 0 : value > most ? most : (ptrdiff_t)value;
}

void seq_pack_rows(const SeqPacking *packing, const float *matrix, float *packed, int64_t first_row,
                   int64_t end_row) {
  ptrdiff_t stride = packing->stride, panel = packing->panel, depth = packing->depth, width = packing->width;
  ptrdiff_t height = packing->transposed ? width : depth;
  ptrdiff_t first = clamp(first_row - packing->top, height), end = clamp(end_row - packing->top, height);
  if (first == end) return;
  bool is_f32 = packing->precision == SEQ_F32;
  const float *source = matrix + (packing->top * stride) + packing->left;

  // Panel by panel, as some ARM processors cannot divide.
  ptrdiff_t first_n = packing->transposed ? first : 0, end_n = packing->transposed ? end : width;
  for (ptrdiff_t left = 0; left < end_n; left += panel, packed += panel_floats(packing)) {
    ptrdiff_t skipped = clamp(first_n - left, panel), count = clamp(end_n - left, panel) - skipped,
              n = left + skipped;
    if (count <= 0) continue;
    if (packing->transposed)
      (is_f32 ? transpose_floats : transpose_pairs)(
          (Piece){source + (n * stride), packed + skipped, stride, panel, 0, depth, count});
    else
      (is_f32 ? copy_floats : copy_pairs)((Piece){source + n, packed, stride, panel, first, end, count});
  }
}

void seq_pack(const SeqPacking *packing, const float *matrix, float *packed) {
  seq_pack_rows(packing, matrix, packed, 0, INT64_MAX);
}
